import pytest

from asag.data.html_text import html_to_text

HALF_MV_SQUARED = """<math>
  <mfrac> <mn>1</mn> <mn>2</mn> </mfrac> <mi>m</mi> <msup> <mi>v</mi> <mn>2</mn> </msup>
</math>"""


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("<p>H<sub>2</sub>O, 10<sup>-3</sup>&nbsp;kg</p><ul><li>a &lt; b<li>c</ul>", "H2O, 10^-3 kg\na < b\nc"),
        ("<p>e<sup>2</sup>t or e<sup>2t</sup></p>", "e^2 t or e^(2t)"),
        ("<p>101<sub>2</sub>, log<sub>2</sub>8, a<sub>n+1</sub></p>", "101_2, log_2 8, a_(n+1)"),
        ('<p>It <s>sinks</s><del>melts</del><b style="text-decoration:line-through">not</b> floats</p>', "It floats"),
        (HALF_MV_SQUARED, "(1/2)mv^2"),
        ("<math><mfrac><mrow><mi>a</mi><mo>+</mo><mi>b</mi></mrow><mi>c</mi></mfrac></math>", "((a+b)/c)"),
        ("<math><semantics><msqrt><mi>x</mi></msqrt><annotation>\\sqrt x</annotation></semantics></math>", "sqrt(x)"),
        ("<p>So:</p><pre>if a:\n\tb()\n\n    c  = 1</pre>", "So:\nif a:\n\tb()\n\n    c  = 1"),
        ("<p>if a:<br>&nbsp; &nbsp; b()</p>", "if a:\n    b()"),
        ("20&deg;C &rarr; 293 K", "20°C → 293 K"),
        ("one</p> <p>two", "one\ntwo"),
        ("<table><tr><td>a<td>b<tr><td>c<td>d</table>", "a b\nc d"),
        ("<p class=MsoNormal><![if !supportLists]>Word<![endif]><o:p></o:p><!-- note --></p>", "Word"),
        ("<p><br></p>", ""),
        ("<span>" * 5000 + "deep" + "</span>" * 5000, "deep"),
    ],
    ids=lambda text: text[:30],
)
def test_markup_becomes_text_that_means_the_same(typed, text):
    assert html_to_text(typed) == text


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ('<style>p {}</style><p><img src="x"></p>', "[image]"),
        ('<img alt="my graph" src="https://lms.test/files/1/preview?verifier=secret">', "[image: my graph]"),
        ('<img class="equation_image" alt="LaTeX: a<b" src="/equation_images/x">', "a<b"),
        ('<p><a href="/users/3/files/9?verifier=secret">notes.pdf</a></p>', "[attachment: notes.pdf]"),
        ('<p>As <a href="https://example.org">Ohm</a> found</p>', "As Ohm found"),
        ('<p><iframe src="/media/1" allowfullscreen></iframe></p>', "[attachment]"),
    ],
)
def test_pictures_and_files_leave_a_trace_and_no_address(typed, text):
    assert html_to_text(typed) == text


@pytest.mark.parametrize("typed", ["V1<V2 <!-- so", "if a<b and c>d, use List<T> in a <script> tag", "x<p && a&not b"])
def test_signs_that_no_editor_escaped_stay(typed):
    assert html_to_text(typed) == html_to_text(f"<p>{typed}</p>") == typed
