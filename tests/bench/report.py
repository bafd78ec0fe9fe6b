"""Results as Markdown tables and as an SVG chart."""
from xml.sax.saxutils import escape

WIDTH, LABELS, VALUES, ROW = 440, 130, 60, 20
OURS, OTHERS = "#2f7d4f", "#a4abb3"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def table(result):
    lines = [f"### {result.title}", "",
             f"| | {result.unit} | range | ratio{f' to {result.baseline}' if result.baseline else ''} |",
             "|---|--:|--:|--:|"]
    for name, values in result.samples.items():
        ratio = result.ratio(name)
        lines.append(f"| {name} | {figure(result.median(name))} | {figure(min(values))} to "
                     f"{figure(max(values))} | {'' if ratio is None else f'{ratio:.2f}'} |")
    notes = [f"Target: {result.target}."] if result.target else []
    notes += [f"Not run: {name} ({' '.join(why.split())[:200]})." for name, why in result.absent.items()]
    return "\n".join([*lines, "", *notes, *([""] if notes else [])])


def panel(result, left, top):
    medians = {name: result.median(name) for name in result.samples}
    scale = (WIDTH - LABELS - VALUES) / (max(medians.values()) or 1)
    title = escape(f"{result.title} ({result.unit})")
    yield f'<text x="{left + 10}" y="{top}" font-weight="bold">{title}</text>'
    for row, name in enumerate(sorted(medians, key=medians.get), 1):
        x, y, length = left + LABELS, top + row * ROW, max(1, medians[name] * scale)
        colour = OURS if name.startswith("hedgerow") else OTHERS
        yield f'<text x="{x - 6}" y="{y}" text-anchor="end">{escape(name)}</text>'
        yield f'<rect x="{x}" y="{y - 11}" width="{length:.1f}" height="14" fill="{colour}"/>'
        yield f'<text x="{x + length + 5:.1f}" y="{y}">{figure(medians[name])}</text>'


def chart(results):
    """Two columns of bar charts, each on a linear scale of its own."""
    shapes, top = [], 24
    for first in range(0, len(results), 2):
        pair = results[first:first + 2]
        for column, result in enumerate(pair):
            shapes += panel(result, column * WIDTH, top)
        top += (max(len(result.samples) for result in pair) + 2) * ROW
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" width="{2 * WIDTH}" height="{top - ROW}" '
                      'font-family="sans-serif" font-size="12" fill="#1f2328">',
                      '<rect width="100%" height="100%" fill="white"/>', *shapes, "</svg>\n"])
