import typer

from pcseg.cli import options


def command(model: options.Model = None) -> None:
    """List what is installed, and run every usable back end against the CPU.

    Example: pcseg doctor
    """
    from pcseg.runtime.doctor import equipment, examine, versions

    for name, state in (versions() | equipment()).items():
        print(f"{name:12} {state or 'not installed'}")
    print()
    broken = False
    for finding in examine(model):
        print(f"{finding.backend:12} {finding.state:7} {finding.detail}".rstrip(), flush=True)
        broken |= finding.state == "broken"
    raise typer.Exit(int(broken))
