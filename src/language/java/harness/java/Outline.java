package auraforge;

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ModifiersTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import javax.lang.model.element.Modifier;

/** What other files can see of a source file. While that stays the same, they need not be compiled again. */
final class Outline {
    /** In place of a name, this says that adding the declaration can affect a file that does not mention it. */
    static final String AFFECTS_ALL = "*";
    /** In place of a name, this says that adding the declaration affects no other file. */
    static final String AFFECTS_NONE = "";

    /** Each declaration without its body, and the name by which other files would use it. */
    final Map<String, String> declarations = new HashMap<>();

    Outline(Javac javac, Path file, String text) throws IOException {
        for (CompilationUnitTree unit : javac.parser(Collections.singletonMap(file, text)).parse()) {
            for (Tree type : unit.getTypeDecls()) {
                add("" + unit.getPackageName(), type, false);
            }
        }
    }

    private void add(String owner, Tree member, boolean isInInterface) {
        if (member instanceof ClassTree) {
            addClass(owner, (ClassTree) member);
        } else if (member instanceof MethodTree) {
            MethodTree method = (MethodTree) member;
            StringBuilder signature = new StringBuilder(owner + " " + method.getModifiers().getFlags() + method.getTypeParameters()
                    + method.getReturnType() + " " + method.getName() + " " + method.getThrows());
            method.getParameters().forEach(parameter -> signature.append(" ").append(parameter.getType()));
            // A new constructor can take the place of the implied one, and an abstract method has to be implemented.
            boolean isConstructor = method.getReturnType() == null;
            if (isConstructor || method.getBody() == null) {
                declarations.put(signature.toString(), AFFECTS_ALL);
            } else if (!isPrivate(method.getModifiers())) {
                declarations.put(signature.toString(), method.getName().toString());
            }
        } else if (member instanceof VariableTree) {
            VariableTree field = (VariableTree) member;
            // The value of a constant is copied into the classes that use it, even through another constant.
            boolean isFinal = isInInterface || field.getModifiers().getFlags().contains(Modifier.FINAL);
            boolean isConstant = isFinal && String.valueOf(field.getType()).matches("[a-z]+|(java.lang.)?String");
            if (isConstant || !isPrivate(field.getModifiers())) {
                String declaration = owner + " " + field.getModifiers().getFlags() + field.getType() + " " + field.getName();
                String name = isPrivate(field.getModifiers()) ? AFFECTS_NONE : field.getName().toString();
                declarations.put(isConstant ? declaration + " = " + field.getInitializer() : declaration, name);
            }
        }
    }

    private void addClass(String owner, ClassTree type) {
        if (isPrivate(type.getModifiers())) {
            return;
        }
        String name = owner + "." + type.getSimpleName();
        String header = name + " " + type.getKind() + type.getModifiers().getFlags() + type.getTypeParameters()
                + " " + type.getExtendsClause() + " " + type.getImplementsClause();
        declarations.put(header, type.getSimpleName().toString());
        for (Tree member : type.getMembers()) {
            add(name, member, type.getKind() != Tree.Kind.CLASS && type.getKind() != Tree.Kind.ENUM);
        }
    }

    private static boolean isPrivate(ModifiersTree modifiers) {
        return modifiers.getFlags().contains(Modifier.PRIVATE);
    }
}
