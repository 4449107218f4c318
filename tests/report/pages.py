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


def sections(page):
    return [section.get_attribute("id") for section in page.locator("section").all()]


def visible_answers(page):
    return sorted(page.locator(".answer:visible .text").all_text_contents())
