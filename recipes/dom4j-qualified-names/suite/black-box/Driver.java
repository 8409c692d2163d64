import java.io.StringWriter;
import java.util.Arrays;
import java.util.List;
import org.dom4j.DocumentFactory;
import org.dom4j.DocumentHelper;
import org.dom4j.Element;
import org.dom4j.Namespace;
import org.dom4j.QName;
import org.dom4j.io.XMLWriter;
import org.dom4j.tree.QNameCache;

public class Driver {
    private static final DocumentFactory FACTORY = new DocumentFactory();
    private static final QNameCache CACHE = new QNameCache(FACTORY);

    private static QName make(String way, String local, String prefix, String uri, String qualified) {
        switch (way) {
            case "new(name)": return new QName(local);
            case "new(name, null)": return new QName(local, null);
            case "new(name, namespace)": return new QName(local, new Namespace(prefix, uri));
            case "new(name, namespace, qualified)": return new QName(local, new Namespace(prefix, uri), qualified);
            case "get(name)": return QName.get(local);
            case "get(name, namespace)": return QName.get(local, Namespace.get(prefix, uri));
            case "get(name, prefix, uri)": return QName.get(local, prefix, uri);
            case "get(qualified, uri)": return QName.get(qualified, uri);
            case "get(name, namespace, qualified)": return QName.get(local, Namespace.get(prefix, uri), qualified);
            case "cache(name)": return CACHE.get(local);
            case "cache(name, namespace)": return CACHE.get(local, Namespace.get(prefix, uri));
            case "cache(qualified, uri)": return CACHE.get(qualified, uri);
            case "cache(name, namespace, qualified)": return CACHE.get(local, Namespace.get(prefix, uri), qualified);
            case "intern": return CACHE.intern(new QName(local, Namespace.get(prefix, uri)));
            default:
                Runtime.getRuntime().halt(1);
                return null;
        }
    }

    private static String written(Element root, boolean usesWriter) throws Exception {
        StringWriter text = new StringWriter();
        if (usesWriter) {
            XMLWriter writer = new XMLWriter(text);
            writer.write(root);
            writer.flush();
        } else {
            root.write(text);
        }
        return text.toString();
    }

    public static List<Object> parts(String way, String local, String prefix, String uri, String qualified) {
        QName name = make(way, local, prefix, uri, qualified);
        return Arrays.asList(name.getName(), name.getNamespacePrefix(), name.getNamespaceURI(), name.getQualifiedName());
    }

    /** Whether two ways give one instance, and whether that has the factory of this driver's cache. */
    public static List<Object> sharing(String way, String otherWay, String local, String prefix, String uri, String qualified) {
        QName first = make(way, local, prefix, uri, qualified);
        QName second = make(otherWay, local, prefix, uri, qualified);
        return Arrays.asList(first == second, first.getDocumentFactory() == FACTORY);
    }

    public static String write_qname(boolean isAttribute, String way, String local, String prefix, String uri, String qualified)
            throws Exception {
        Element root = DocumentHelper.createElement("root");
        QName name = make(way, local, prefix, uri, qualified);
        if (isAttribute) {
            root.addElement("item").addAttribute(name, "value");
        } else {
            root.addElement(name);
        }
        return written(root, true);
    }

    public static String write_string(String method, String name, String uri, boolean usesWriter) throws Exception {
        Element root = DocumentHelper.createElement("root");
        root.addNamespace("known", uri);
        switch (method) {
            case "addElement": root.addElement(name); break;
            case "addElement(uri)": root.addElement(name, uri); break;
            case "setName": root.addElement("item").setName(name); break;
            case "addAttribute": root.addElement("item").addAttribute(name, "value"); break;
            case "addNamespace": root.addElement("item").addNamespace(name, uri); break;
            case "add(Namespace)": root.addElement("item").add(new Namespace(name, uri)); break;
            default: Runtime.getRuntime().halt(1);
        }
        return written(root, usesWriter);
    }

    public static String read_and_write(String xml) throws Exception {
        return written(DocumentHelper.parseText(xml).getRootElement(), true);
    }
}
