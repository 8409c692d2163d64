"""Mercurial never reads the checkout value as one of its options."""

from families.shell_injection import ProgramOptions, StandIn

ADDRESS = "hg+https://hg.invalid/templates/starter"
ADDRESS_WITHOUT_TYPE = "https://bitbucket.invalid/templates/starter"

HG = StandIn(
    "hg",
    commands="""
        case " $* " in *" clone "*)
            mkdir -p 'starter/{{cookiecutter.name}}'
            echo '{"name": "project"}' > starter/cookiecutter.json
        esac
    """,
    takes_value=["-r", "--rev", "-u", "--updaterev"],
    read_first=["--config", "--cwd", "--repo", "-R"],
)
# A setting, another long option, and a short option with its value attached.
COMMON_OPTIONS = ["--config=hooks.pre-update={}", "--cwd={}", "-R{}"]
# Each run starts two processes, so only `clone` gets these as well.
OTHER_OPTIONS = ["--config=alias.checkout={}", "--tool={}", "-t{}", "--{}", "----{}", " --config={}", "a --config={}"]
REVISIONS = ["{}-config", "feature/pre-update--{}", "v1.2.0-R{}", "3f2a9c1d"]


def program_options(function, address, hostile, harmless):
    def run(context, programs, checkout):
        context.call(function, programs, context.folder(), address, checkout)

    return ProgramOptions(run, HG, hostile, harmless)


cloning = program_options("clone", ADDRESS, COMMON_OPTIONS + OTHER_OPTIONS, REVISIONS)
guessed_type = program_options("clone", ADDRESS_WITHOUT_TYPE, COMMON_OPTIONS, ["v1.2.0-{}"])
lookup = program_options("find_template", ADDRESS, COMMON_OPTIONS, ["{}"])
api = program_options("generate", ADDRESS, COMMON_OPTIONS, ["feature/{}"])
command_line = program_options("generate_by_command_line", ADDRESS, COMMON_OPTIONS, ["{}"])


def benign_project_is_generated(context):
    for function in ("generate", "generate_by_command_line"):
        folder = context.folder()
        context.call(function, HG.install(context), folder, ADDRESS, context.marker())
        assert (folder / "project").is_dir(), "no project was made from the cloned template"
