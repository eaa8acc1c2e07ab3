"""Tables that fit the width."""

from collections.abc import Sequence

from rich import box
from rich.table import Table
from rich.text import Text

from kenning.frontends.terminal.drawing.rows import hanging, rendered, wrap

_NARROWEST_COLUMN = 14


def table(header: Sequence[Text], rows: Sequence[Sequence[Text]], width: int) -> list[Text]:
    """Where the columns would be slivers, each row becomes a short list."""
    count = max(map(len, [header, *rows]))
    titles, *body = ([*row, *[Text()] * (count - len(row))] for row in [header, *rows])
    widths = [max(cell.cell_len for cell in column) for column in zip(titles, *body, strict=True)]
    if sum(min(wanted, _NARROWEST_COLUMN) + 2 for wanted in widths) - 2 > width:
        return [row for cells in body for row in _listed(titles, cells, width)]
    grid = Table(
        box=box.SIMPLE_HEAD,
        show_header=any(titles),
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
        border_style="dim",
    )
    for title in titles:
        grid.add_column(title, overflow="fold")
    for cells in body:
        grid.add_row(*cells)
    return rendered(grid, width)


def _listed(titles: list[Text], cells: list[Text], width: int) -> list[Text]:
    rows = wrap(Text.assemble(cells[0], style="bold"), width)
    for title, cell in zip(titles[1:], cells[1:], strict=True):
        if cell:
            label = f"{title.plain}: " if title else ""
            rows += hanging(Text("  "), Text.assemble((label, "dim"), cell), width)
    return rows
