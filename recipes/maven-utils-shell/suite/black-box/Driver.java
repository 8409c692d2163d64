import java.util.List;
import org.apache.maven.shared.utils.cli.shell.BourneShell;

public class Driver {
    /** The words that would be started. The folder may be null. */
    public static List<String> command(String folder, String program, List<String> arguments) {
        BourneShell shell = new BourneShell();
        shell.setWorkingDirectory(folder);
        shell.setExecutable(program);
        return shell.getShellCommandLine(arguments.toArray(new String[0]));
    }
}
