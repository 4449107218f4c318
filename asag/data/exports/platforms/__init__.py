"""Each learning platform's layout, in the order in which they are tried. docs/reference/exports.md shows them."""

from asag.data.exports.platforms import (
    blackboard,
    brightspace,
    canvas,
    canvas_new_quizzes,
    google_forms,
    gradescope,
    microsoft_forms,
    moodle,
    qualtrics,
)

PLATFORMS = [
    canvas_new_quizzes.PLATFORM,
    canvas.PLATFORM,
    gradescope.PLATFORM,
    brightspace.PLATFORM,
    qualtrics.PLATFORM,
    moodle.PLATFORM,
    blackboard.PLATFORM,
    microsoft_forms.PLATFORM,
    google_forms.PLATFORM,
]
