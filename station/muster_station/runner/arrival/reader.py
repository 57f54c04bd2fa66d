"""Takes the subject through a long text, a page at a time. No page can be passed over."""

from dataclasses import replace

from muster_station.protocol import reading
from muster_station.runner.attending.dialogue import Dialogue
from muster_station.runner.attending.mailbox import WAITED
from muster_station.runner.attending.views import Choice, Display, Question, Reply, SubjectView

_NEXT, _BACK = Choice("next", "Next page"), Choice("back", "Previous page", "Left")


def read(dialogue: Dialogue, question: Question, view: SubjectView) -> Reply:
    """Show the view's text. The question's first choice is offered only on the last page."""
    screens, (last, *others) = dialogue.screens, question.choices
    say, place = screens.say, 0
    pages = pages_of(view, screens.display)
    while True:
        display = screens.display
        old, pages = pages, pages_of(view, display)
        place = reading.same_place(place, old, pages)
        onward, back = last if place + 1 == len(pages) else _NEXT, [_BACK] if place else []
        counted = say("page", number=place + 1, total=len(pages)) if len(pages) > 1 else ""
        own = (
            *(Choice(choice.value, say("back")) for choice in back),
            Choice(onward.value, say("next" if onward is _NEXT else "have_read")),
        )
        shown = replace(view, text=counted, page=pages[place], choices=own)
        numbered = f", page {place + 1} of {len(pages)}" if counted else ""
        asked = replace(
            question,
            title=question.title + numbered,
            detail="\n\n".join(passage.text for passage in pages[place]),
            choices=(onward, *back, *others),
        )
        reply = dialogue.ask(asked, shown, lambda was=display: screens.display != was)  # type: ignore[misc]
        if reply.choice in (_NEXT.value, _BACK.value):
            place += 1 if reply.choice == _NEXT.value else -1
        elif reply is not WAITED:
            return reply


def pages_of(view: SubjectView, display: Display) -> list[reading.Page]:
    """Type grows with the screen, so a page holds about as much on any."""
    columns, lines = (42, 9) if display.large_type else (56, 11)
    beside_picture = columns * 2 // 3 if view.modality else columns
    return reading.pages(view.text, beside_picture, lines) or [()]
