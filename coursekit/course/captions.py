"""The caption under a figure."""

from html import escape

from IPython.display import display


def show_caption(caption: str, *, alt: str) -> None:
    """Show a caption under the figure that the cell has just drawn.

    Parameters
    ----------
    caption : str
        Plain text: what is drawn, and the meaning of its marks.
    alt : str
        What the picture looks like, for a reader who cannot see it.

    Examples
    --------
    >>> import coursekit as ck
    >>> ck.show_caption("Test error against k.", alt="A U-shaped curve.")
    {...Figure. Test error against k...}
    """
    caption, alt = (" ".join(text.split()) for text in (caption, alt))
    # JupyterLab gives an output image no alt attribute, so the caption carries the description.
    html = (
        '<p class="coursekit-caption tex2jax_ignore mathjax_ignore" '
        f'style="font-size:0.92em;max-width:62em"><span role="img" aria-label="{escape(alt)}">'
        f"</span><b>Figure.</b> {escape(caption)}</p>"
    )
    display({"text/plain": f"Figure. {caption}", "text/html": html}, raw=True)
