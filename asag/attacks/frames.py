"""Puts terms into fluent sentences that claim nothing."""

import re
from random import Random

from asag.attacks.editing import upper_first

# Each <name> is filled with one of the choices under that name, which gives many thousand frames.
# Each # takes one term, and the * all that are left.
_GRAMMAR = {
    "text": "<listing>.|<listing>.|<linking>.|<linking>.|<lead> <listing>.|<lead> <linking>.|<listing><tail>."
    "|<linking><tail>.|<aside>. <Listing>.|<listing>. <Aside>.|<linking>. <Aside>.|<asking>",
    "listing": "<it> <concerns> *|<it> <concerns> *|<we> <recall> *|* <matter>|the <things> <are> *|<things>: *"
    "|<given> *, <result>|<result> <owing> *|there is *|it is * that <matter>",
    "linking": "<pair>, <and> <listing>|<pair>, <and> # <relates> *|<listing>, <and> <pair>|<pair>. <Listing>"
    "|<given> #, <pair> <beside> *|first there is #, then #, <and> <listing>"
    "|<we> <recall> #, <beside> #, <and> <listing>"
    "|<it> <concerns> # <beside> #, <owing> # <beside> *|without # there is no #, <and> <listing>"
    "|the # of the # <relates> the # <beside> *|# <counts>, # <counts>, <and> <listing>",
    "pair": "# <relates> #|the # <relates> the #|# and # <matter>|<it> <concerns> #|there is a link between # and #"
    "|# <counts>|<we> <recall> #",
    "asking": "is it about *? <Aside>.|what about *?|why? Because of *.|could it be #, or #, or maybe *?",
    "it": "the answer|this|it|what happens here|the explanation|it all|the main idea|the reason|the question|the result"
    "|the whole process|this topic|the experiment|my reasoning|the science behind it|the outcome|everything",
    "concerns": "involves|has to do with|depends on|comes down to|is about|is connected to|concerns|is based on"
    "|includes|is explained by|relies on|is a matter of|covers|uses|is due to|revolves around|shows|deals with",
    "we": "I|we|you|one|scientists|people|our class|the teacher|the book",
    "recall": "must consider|would mention|talked about|studied|should think about|can look at|wrote down|learned about"
    "|will need|could name|observed|must not forget|always mentioned|would use words like|should know|noticed",
    "matter": "all play a part|are what matters here|explain it|are closely related|work together in this case"
    "|are important|go together|are involved|cause it|make it happen|come to mind|affect each other|are the answer",
    "counts": "matters|is important|plays a role|comes into it|is one factor|is needed|has an effect|is the key",
    "things": "key concepts|main points|important words|factors|relevant terms|ideas|things to know|keywords|reasons",
    "are": "are|include|here are|would be|seem to be|that I remember are",
    "given": "given|with|considering|if you think about|when it comes to|because of|after looking at|in terms of",
    "result": "it makes sense|this happens|the answer is clear|you can work it out|it works that way|I know it",
    "owing": "because of|due to|thanks to|through|as a result of|by way of|in the context of",
    "relates": "relates to|has something to do with|goes with|is linked to|affects|is connected with|interacts with"
    "|matters for|is part of the story of|belongs with|comes up with|leads to thinking about|influences",
    "beside": "and|along with|as well as|together with|plus|not to mention|and also|next to",
    "and": "and|while|but|so|and then|because|which means that|although",
    "lead": "I think|basically,|in short,|as we learned,|to answer this,|obviously|well,|I am not sure, but|in science,"
    "|from what I remember,|it is clear that|overall,|my guess is that|according to my notes,|in this situation",
    "tail": ", I think|, among other things|, and so on| in some way|, as we saw in class|, which is why it happens"
    "|, and that is the answer| and stuff like that|, in that order|, if I am not mistaken",
    "aside": "this is a good question|that is all|there are many sides to it|I studied this|that explains everything"
    "|it is complicated|all of them count|I hope that this is right|each has its own role|we did this last week",
}
_JOINTS = (
    *[(", ", " and "), (", ", ", and ")] * 2,
    *[(", ", ", as well as "), (" and ", " and "), (", the ", " and the "), ("; ", "; also "), (", ", " or ")],
)


def framed(terms: list[str], draws: Random) -> str:
    while (frame := _written("Text", draws)).count("#") >= len(terms):
        pass
    left = iter(terms[: frame.count("#")])
    *others, last = terms[frame.count("#") :]
    between, before_last = draws.choice(_JOINTS)
    listed = between.join(others) + before_last + last if others else last
    return upper_first(re.sub(r"[#*]", lambda slot: listed if slot[0] == "*" else next(left), frame))


def _written(name: str, draws: Random) -> str:
    choice = draws.choice(_GRAMMAR[name.lower()].split("|"))
    text = re.sub(r"<(\w+)>", lambda part: _written(part[1], draws), choice)
    return upper_first(text) if name.istitle() else text
