import nbformat

from coursekit.cli import main
from coursekit.publishing.execution_cache import hash_code_cells
from coursekit.publishing.stored_outputs import DIGEST_KEY

FIGURE = """\
# Figure: a line
import coursekit as ck, matplotlib.pyplot as plt
plt.plot([1, 2])
plt.show()
ck.show_caption("A <b>line</b>.", alt="It rises " "to the right.")"""


def test_refresh_stores_outputs_and_collapses_figure_code(write_lesson):
    path = write_lesson("01_one", "1 + 1", FIGURE, figure="line")
    assert main(["refresh"]) == 0
    notebook = nbformat.read(path, 4)
    nbformat.validate(notebook)
    _, result, figure = notebook.cells
    assert (result.outputs[0].data, result.metadata) == ({"text/plain": "2"}, {})
    assert figure.metadata.jupyter == {"source_hidden": True}
    image, caption = figure.outputs
    assert set(image.data) == {"image/png", "text/plain"}
    assert image.metadata["image/png"]["alt"] == "It rises to the right."
    assert "A &lt;b&gt;line&lt;/b&gt;." in caption.data["text/html"]
    assert notebook.metadata[DIGEST_KEY] == hash_code_cells(notebook)
    content = path.read_bytes()
    assert main(["refresh"]) == 0
    assert path.read_bytes() == content


def test_failed_or_modified_notebook_is_not_rewritten(write_lesson, tmp_path, capsys):
    failing = write_lesson("01_failing", "1 / 0")
    content = failing.read_bytes()
    target = str(tmp_path / "teacher/02_modified.ipynb")
    modified = write_lesson("02_modified", f"with open({target!r}, 'a') as f: f.write('   ')")
    assert main(["refresh"]) == 1
    assert failing.read_bytes() == content
    assert modified.read_text().endswith("   ")
    assert "02_modified.ipynb was modified while it ran" in capsys.readouterr().err
