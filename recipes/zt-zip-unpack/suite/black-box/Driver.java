import java.io.ByteArrayInputStream;
import java.io.File;
import java.nio.file.Files;
import org.zeroturnaround.zip.ZipUtil;

public class Driver {
    public static void from_stream(String folder, byte[] archive) {
        ZipUtil.unpack(new ByteArrayInputStream(archive), new File(folder));
    }

    public static void unwrap(String folder, byte[] archive, boolean isFromFile) throws Exception {
        if (!isFromFile) {
            ZipUtil.unwrap(new ByteArrayInputStream(archive), new File(folder));
            return;
        }
        File file = Files.write(Files.createTempFile("archive", ".zip"), archive).toFile();
        try {
            ZipUtil.unwrap(file, new File(folder), name -> name.endsWith(".skipped") ? null : name);
        } finally {
            file.delete();
        }
    }

    /** Unpacks only the entries whose names start with a prefix, and takes that off. */
    public static void from_file(String folder, byte[] archive, String prefix) throws Exception {
        File file = Files.write(Files.createTempFile("archive", ".zip"), archive).toFile();
        try {
            ZipUtil.unpack(file, new File(folder), name -> name.startsWith(prefix) ? name.substring(prefix.length()) : null);
        } finally {
            file.delete();
        }
    }
}
