"""Remarks on many files, each made once."""

from collections.abc import Iterable

from pcseg.core.progress import Progress


def tell_once(notes: Iterable[str], files: int, progress: Progress) -> None:
    """Each note starts with its file's path and a colon. `files` is the number of all."""
    subjects: dict[str, list[str]] = {}
    for note in notes:
        subject, _, remark = note.partition(": ")
        subjects.setdefault(remark, []).append(subject)
    for remark, (subject, *others) in subjects.items():
        if others:
            is_general = len(others) + 1 == files
            subject = (
                f"All {files:,} files" if is_general else f"{subject} and {len(others):,} more"
            )
        progress.note(f"{subject}: {remark}")
