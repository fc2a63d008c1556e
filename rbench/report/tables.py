"""What a table shows, before it is written in any format."""

from dataclasses import dataclass, field

MOST_ROWS = 200
MISSES, DOMINATED, UPPER_BOUND, PARTIAL = "!", "*", "§", "‡"
MARKS = {
    MISSES: "Clearly misses its target.",
    DOMINATED: "A few realizations dominate the spread.",
    UPPER_BOUND: "Every value was 0; this is the upper end of the 95% interval.",
    PARTIAL: "Has values at only some grid points; its ratio and difference are over those.",
}


@dataclass(frozen=True)
class Cell:
    text: str
    number: bool = False
    bold: bool = False
    marks: str = ""
    detail: str = ""  # a second line, on the page only


Span = tuple[str, int]  # a heading, and the number of columns under it


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[Cell]]
    notes: list[str] = field(default_factory=list)
    groups: list[list[Span]] = field(default_factory=list)  # rows of headings above the header
    breaks: list[int] = field(default_factory=list)  # the rows that start a group of rows
    caption: str = ""  # with one, LaTeX gets a floating table
    label: str = ""
    wide: bool = False  # it floats across both columns of a page

    @property
    def numeric(self) -> list[bool]:
        return [any(row[column].number for row in self.rows) for column in range(len(self.header))]

    @property
    def footnotes(self) -> list[str]:
        used = {mark for row in self.rows for cell in row for mark in cell.marks}
        return [
            *filter(None, self.notes),
            *(f"{mark} {text}" for mark, text in MARKS.items() if mark in used),
        ]

    def narrow(self) -> Table:
        """Leave out what a printed page or a terminal can spare."""
        spare = {"Difference"} if "Ratio" in self.header else set()
        if self.header[-1] == "Failed" and all(row[-1].text == "0" for row in self.rows):
            spare.add("Failed")
        return self.without(spare)

    def without(self, titles: set[str]) -> Table:
        keep = [index for index, title in enumerate(self.header) if title not in titles]
        rows = [[row[index] for index in keep] for row in self.rows]
        return Table(self.title, [self.header[index] for index in keep], rows, self.notes)
