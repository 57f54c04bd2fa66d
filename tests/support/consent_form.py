"""A consent form of eight sections, about as long as a real one."""

_SECTIONS = {
    "en": (
        ("Purpose of the study", "Who runs it", "What you will do", "What we record"),
        ("Are there any risks?", "Keeping your data", "Your rights", "Questions and complaints"),
        "We compare devices that recognise people by their fingers, faces or voices. You use\n"
        "each of them several times, and we count how often it is right. Taking part is your own\n"
        "choice, and you may stop at any time without giving a reason.",
        "- Your name is kept apart from your results.\n- You may have your data erased.",
    ),
    "de": (
        ("Zweck der Studie", "Wer sie durchführt", "Was Sie tun werden", "Was wir aufzeichnen"),
        ("Gibt es Risiken?", "Aufbewahrung Ihrer Daten", "Ihre Rechte", "Fragen und Beschwerden"),
        "Wir vergleichen Geräte, die Menschen an Fingern, Gesicht oder Stimme erkennen. Sie\n"
        "benutzen jedes davon mehrmals, und wir zählen, wie oft es richtig liegt. Die Teilnahme\n"
        "ist freiwillig, und Sie können jederzeit ohne Angabe von Gründen aufhören.",
        "- Ihr Name wird getrennt aufbewahrt.\n- Sie können Ihre Daten löschen lassen.",
    ),
}
LONG_FORM = {
    language: "\n\n".join(
        f"{number}. {heading}\n{body}\n{points}" for number, heading in enumerate(first + last, 1)
    )
    for language, (first, last, body, points) in _SECTIONS.items()
}
