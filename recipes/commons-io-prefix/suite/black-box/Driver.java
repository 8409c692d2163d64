import org.apache.commons.io.FilenameUtils;

public class Driver {
    public static String normalize(String name) {
        return FilenameUtils.normalize(name);
    }

    public static String without_end(String name) {
        return FilenameUtils.normalizeNoEndSeparator(name, false);
    }

    public static String concat(String name) {
        return FilenameUtils.concat("/base", name);
    }

    public static int prefix_length(String name) {
        return FilenameUtils.getPrefixLength(name);
    }
}
