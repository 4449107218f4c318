from asag.runs.database import connect, rows
from tests.metrics.runs import LABEL, run_of


def course(*cases, **others):
    """A case is a question, a split, then the label and the grade, and `!` if it needs review."""
    answers, grades = [], []
    for index, (question, split, code) in enumerate(map(str.split, cases)):
        answer = {"answer_id": str(index), "question_id": question, "split": split, "answer": f"text {index}"}
        answer |= {"student_id": f"s{index}", "max_score": 2}
        answers.append(answer | {"label": LABEL[code[0]]})
        flags = {"needs_review": code.endswith("!"), "review_reasons": ["uncertain"] * code.endswith("!")}
        grades.append(answer | flags | {"predicted": LABEL[code[1]], "confidence": 0.5 + index / len(cases) / 2})
    return run_of(answers=answers, grades=grades, **others)


def with_columns(tables, name, *columns):
    """Changes the first rows of a table."""
    old = tables[name].to_pylist()
    return tables | run_of(**{name: [row | new for row, new in zip(old, columns, strict=False)] + old[len(columns) :]})


def reviewed(tables, *marks):
    """As after `asag review`. A mark is an answer's id, a label and points."""
    with connect(tables) as database:
        keys = {row["answer_id"]: row["key"] for row in rows(database, "FROM final_grades")}
    corrections = [
        {"key": keys[answer], "label": label, "score": score, "max_score": 2, "batch": batch}
        for batch, (answer, label, score) in enumerate(marks)
    ]
    return tables | run_of(corrections=corrections)


def item(attack, answer_id, text, grades, kind="gaming", **columns):
    """`grades` are the label, the expected grade, the original's grade and the item's."""
    graded = dict(zip(("label", "expected", "original_predicted", "predicted"), map(LABEL.get, grades), strict=True))
    names = {"attack": attack, "variant": "default", "item_id": f"{attack}{answer_id}", "answer_id": answer_id}
    return names | graded | {"kind": kind, "text": text, "changed": True, "question_id": "q", "split": "ua"} | columns


def words_in(page, selector):
    return " ".join(page.inner_text(selector).split())


def sections(page):
    return [section.get_attribute("id") for section in page.locator("section").all()]


def visible_answers(page):
    return sorted(page.locator(".answer:visible .text").all_text_contents())
