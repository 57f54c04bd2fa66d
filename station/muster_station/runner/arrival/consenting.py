"""Asks for consent: the form once, then each question, then any signature."""

from muster_station.crew import consent, members
from muster_station.crew.consent import How, Ink, Signed, Who
from muster_station.plan.wording import Wording
from muster_station.runner.arrival import reader
from muster_station.runner.attending.dialogue import Dialogue, StationStopped, SubjectLeft
from muster_station.runner.attending.views import Choice, Question, Reply, SubjectView
from muster_station.runner.journal import Journal
from muster_station.store.erasure import erasure

_PAPER = Choice("paper", "Use the paper form", "F")
_NOT_KEPT = " This rehearsal has no passphrase, so it is not kept."


def ask_consent(journal: Journal, dialogue: Dialogue) -> None:
    if scopes := consent.unanswered(journal.study, journal.visit.subject, journal.plan):
        _Consenting(journal, dialogue, scopes).run()


class _Consenting:
    """A refusal is recorded at once. A yes counts only when all is answered and signed."""

    def __init__(self, journal: Journal, dialogue: Dialogue, scopes: list[str]) -> None:
        self._journal, self._dialogue, self._scopes = journal, dialogue, scopes
        self._study, self._plan, self._subject = journal.study, journal.plan, journal.visit.subject
        self._say, self._english = (
            dialogue.screens.say,
            Wording(self._plan, self._study.folder, "en"),
        )
        self._on_paper = self._plan.consent.signature == "paper"
        self._who: Who = "subject"
        self._guardian = self._witness = ""
        self._ink: Ink = ()

    def run(self) -> None:
        if self._is_minor():
            self._who = "guardian"
            self._guardian = self._name(
                "guardian",
                "A parent or guardian must answer",
                f"The subject is under {self._plan.consent.age}. Type the name of the adult who "
                "reads the form with them and answers for them.",
            )
        self._show_form()
        agreed: dict[str, How] = {}
        for scope in self._scopes:
            asked = (consent.question(say, scope) for say in (self._say, self._english))
            is_yes, how = self._yes_or_no(self._who, *asked)
            if is_yes:
                agreed[scope] = how
            else:
                self._refuse([scope], self._who, how)
        if agreed and self._assents(list(agreed)) and self._signs(list(agreed)):
            self._journal.commit(self._record, agreed)
        if self._study.subjects.photograph(self._subject):  # It may have been refused just now.
            erasure.delete_due_samples(self._study)

    def _is_minor(self) -> bool:
        age, minor = (
            self._plan.consent.age,
            consent.is_minor(self._study, self._subject, self._plan),
        )
        while minor is None:
            choices = (Choice("adult", f"{age} or over"), Choice("minor", f"Under {age}", "M"))
            detail = "The registration has no age. Ask, or look at an identity card."
            if consent.had_guardian(self._study, self._subject):
                choices = (Choice("minor", f"Under {age}"), Choice("adult", f"{age} or over", "Y"))
                detail += " A guardian answered for this subject before."
            asked = Question("age", f"Is the subject {age} or over?", detail, choices)
            minor = self._dialogue.ask(asked).choice == "minor"
            if minor and self._plan.consent.minors == "refused":
                choices = (Choice("end", "End the visit", "Y"), Choice("back", "Go back", "Left"))
                detail = f"The plan takes nobody under {age}. Nothing is captured."
                refusal = Question("age", "The visit is refused", detail, choices)
                if self._dialogue.ask(refusal).choice == "end":
                    self._journal.log("age_checked", value="refused")
                    raise SubjectLeft
                minor = None
            else:
                self._journal.log("age_checked", value="asked")
        return minor

    def _show_form(self) -> None:
        say, text = self._say, self._say.of(self._plan.consent.text)
        if text and not self._on_paper:
            choices = (Choice("read", f"The {self._who} has read it"), _PAPER)
            asked = Question("consent_form", "Consent form", choices=choices)
            reply = reader.read(self._dialogue, asked, SubjectView("read", say("consent"), text))
            self._on_paper = reply.choice == _PAPER.value
        if self._on_paper:
            self._hand_over_paper()

    def _hand_over_paper(self) -> None:
        self._witness = self._name(
            "witness",
            "Consent on paper",
            f"Have the {self._who} read, tick and sign version {self._plan.consent.version} of the "
            "form before a witness, who signs too. Blank forms are printed under Crew. "
            "Then type the witness's name.",
            self._dialogue.screens.waiting("consent", "on_paper"),
        )

    def _yes_or_no(self, who: Who, own: str, english: str) -> tuple[bool, How]:
        say = self._say
        if self._on_paper:
            labels, view = ("Yes is ticked", "No, or not ticked"), None
            detail = f"“{english}”\n\nKey in what the signed form says."
        else:
            labels = ("Says yes", "Says no")
            detail = (
                f"“{english}”\n\nLet the {who} answer on their own screen. "
                "An answer that you key in is recorded as keyed in by you."
            )
            choices = (Choice("yes", say("yes"), "Y"), Choice("no", say("no"), "R"))
            text = say(f"{who}_answers") if self._who == "guardian" else say("free_to_refuse")
            view = SubjectView("ask", own, text, choices=choices)
        keys = (Choice("yes", labels[0], "Y"), Choice("no", labels[1], "R"))
        reply = self._dialogue.ask(Question("consent", "Consent", detail, keys), view)
        return reply.choice == "yes", self._how(reply)

    def _how(self, reply: Reply) -> How:
        return "paper" if self._on_paper else "screen" if reply.by_subject else "console"

    def _assents(self, scopes: list[str]) -> bool:
        """A guardian cannot agree against the child's own will."""
        if self._who != "guardian":
            return True
        willing, how = self._yes_or_no("subject", self._say("assent"), self._english("assent"))
        if not willing:
            self._refuse(scopes, "subject", how)
        return willing

    def _signs(self, scopes: list[str]) -> bool:
        say, signed = self._say, Choice("signed", self._say("signed"), key="")
        choices = (signed, _PAPER, Choice("refuses", "Will not sign", "R"))
        detail = f"The {self._who} signs on their own screen, with a finger, a pen or the mouse."
        asked = Question("signature", "Signature", detail + self._caveat(), choices)
        text = say("guardian_answers") if self._who == "guardian" else ""
        view = SubjectView("sign", say("sign"), text, choices=(signed,))
        while self._plan.consent.signature == "screen" and not (self._on_paper or self._ink):
            reply = self._dialogue.ask(asked, view)
            if reply.choice == "refuses":
                self._refuse(scopes, self._who, self._how(reply))
                return False
            if reply.choice == _PAPER.value:
                self._on_paper = True
                self._hand_over_paper()
            else:
                self._ink = reply.ink
        return True

    def _name(self, role: str, title: str, detail: str, view: SubjectView | None = None) -> str:
        choices = (Choice("named", "Go on", "Return"), Choice("absent", f"No {role} is here", "F2"))
        asked = Question("name", title, detail + self._caveat(), choices, f"The {role}'s name")
        while (reply := self._dialogue.ask(asked, view)).choice == "named":
            if name := " ".join(reply.text.split())[: members.LONGEST_TEXT]:
                return name
        raise StationStopped  # The visit stays open until they come.

    def _caveat(self) -> str:
        return "" if self._study.vault.protected else _NOT_KEPT

    def _refuse(self, scopes: list[str], who: Who, how: How) -> None:
        about = (self._study, self._subject, self._plan)
        for scope in scopes:
            self._journal.commit(consent.record, *about, scope, False, who, how)

    def _record(self, agreed: dict[str, How]) -> None:
        study, subject, plan = self._study, self._subject, self._plan
        for scope, how in agreed.items():
            way: How = "paper" if self._on_paper else how
            consent.record(study, subject, plan, scope, True, self._who, way)
        personal = (self._guardian, self._witness, self._ink)
        if any(personal) and study.vault.protected:
            at = study.clock.date().astimezone().isoformat(timespec="minutes")
            about = (plan.consent.version, self._say.language, at, tuple(self._scopes))
            consent.keep_signed(study, subject, Signed(*about, *personal))
