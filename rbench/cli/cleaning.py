"""`rbench clean`."""

from rich.filesize import decimal
from rich.table import Column, Table

from rbench.cli.results import folder_and_keys
from rbench.engine.display import Display
from rbench.errors import InputError
from rbench.store.arrays import RESULTS
from rbench.store.cleaning import delete_leftovers, leftovers
from rbench.store.reading import TUNING, find


def clean_command(words: list[str]) -> int:
    out, keys = folder_and_keys("clean", [word for word in words if word != "--delete"])
    if keys:
        raise InputError("`clean` takes a results folder and, to delete what it lists, --delete.")
    folder, display = find(out)[0], Display()
    folders = [folder, *sorted(path.parent for path in folder.glob(f"{TUNING}/*/{RESULTS}"))]
    found = {each: some for each in folders if (some := leftovers(each, find(each)[1]))}
    if not found:
        display.note(f"{folder} holds nothing but its latest study's results.")
        return 0
    table = Table(Column("name", overflow="fold"), "what it is", Column("size", justify="right"), box=None)
    for each, some in found.items():
        for leftover in some:
            table.add_row(
                (each / leftover.name).relative_to(folder).as_posix(), leftover.kind, decimal(leftover.bytes)
            )
    display.console.print(table)
    total = decimal(sum(leftover.bytes for some in found.values() for leftover in some))
    if "--delete" in words:
        for each in found:
            delete_leftovers(each)
        display.note(f"Deleted {total}.")
    else:
        display.note(f"Nothing was deleted. To delete these {total}, add --delete.")
    return 0
