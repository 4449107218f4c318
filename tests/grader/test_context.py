import asag
from asag.grader.cross_encoder.encoding import context_of
from asag.grader.cross_encoder.model import CrossEncoder
from asag.grader.settings import GraderSettings

ROW = {"answer": "A is in B's path", "references": ["The wire is cut.", "B is in A's path.", "A is in B's path."]}


def test_the_nearest_references_come_first_and_word_order_counts():
    assert context_of(ROW, "reference", nearest=2) == ("", "A is in B's path. B is in A's path.")
    assert context_of(ROW, "reference") == ("", " ".join(ROW["references"]))


def test_a_saved_grader_reads_references_as_it_was_trained_to(tiny_model, tmp_path):
    CrossEncoder.open(tiny_model(), GraderSettings(nearest_references=1)).save(tmp_path)
    nearest, joined = asag.load_grader(tmp_path), asag.load_grader(tmp_path, nearest_references=0)
    assert nearest.score([ROW]) == joined.score([ROW | {"references": ROW["references"][2:]}]) != joined.score([ROW])
