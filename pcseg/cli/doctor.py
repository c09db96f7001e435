import typer

from pcseg.cli import options


def command(model: options.Model = None) -> None:
    """List what is installed, and run every usable back end against the CPU.

    Example: pcseg doctor
    """
    from pcseg.runtime.doctor import examine, versions
    from pcseg.runtime.requirements import has_gpu

    for package, version in versions().items():
        print(f"{package:12} {version or 'not installed'}")
    print(f"{'NVIDIA GPU':12} {'found' if has_gpu() else 'not found'}\n")
    broken = False
    for finding in examine(model):
        print(f"{finding.backend:12} {finding.state:7} {finding.detail}".rstrip(), flush=True)
        broken |= finding.state == "broken"
    raise typer.Exit(int(broken))
