"""Help for jargon: a small mark that explains a term on hover, focus or touch."""

from typing import Any

from dash import html

from backend.models.channels import Channel

GLOSSARY = {
    "MI": "Mutual information: how much the experiment reveals about one parameter, in nats. "
    "Each 0.7 nat halves its uncertainty. Higher is better.",
    "CMI": "Conditional mutual information: how far two parameters can stand in for each other "
    "once the result is known, in nats. Lower is better.",
    "EEV": "Entropy equivalent variance: the noise with which you would have to measure ln P "
    "directly to learn as much. Its square root reads as a relative error. Lower is better.",
    "S1": "Mean MI less mean CMI, in nats. Higher is better.",
    "S2": "The spread of MI between the parameters. Lower is more even.",
    "S3": "S1 − η·S2: average information, with a penalty for unevenness. Higher is better.",
    "S4": "The largest EEV: how poorly the worst parameter is pinned down. Lower is better.",
    "Lowest MI": "The MI of the parameter that is revealed least, in nats. Higher is better.",
    "η": "The weight of unevenness (S2) in S3.",
    "Prior": "The range of values that you believe possible before the experiment.",
    "Seed": "Fixes the random draws, so that the same request gives the same result.",
    "Sampling error": "One standard error, from drawing a finite number of cells. "
    "Differences smaller than about twice this may be chance.",
}


def help_tip(explanation: str) -> html.Span:
    """The mark alone. `explanation` is a term of the GLOSSARY, or a sentence of your own."""
    text = GLOSSARY.get(explanation, explanation)
    attributes: dict[str, Any] = {"data-tip": text, "aria-description": text}
    return html.Span(className="help-tip", tabIndex=0, **attributes)


def with_help(label: str, explanation: str | None = None) -> html.Span:
    """A label or title with its mark. A term of the GLOSSARY needs no explanation."""
    return html.Span([label, help_tip(explanation or GLOSSARY[label])])


def explain_constant(channel: Channel, constant: str) -> str:
    """What the model says of a constant, and where it uses it."""
    variables = channel.structure.model.variables
    variable = variables[channel.structure.full_names[constant]]
    users = [other.short_name for other in variables.values() if variable.name in other.uses]
    meaning = f"{variable.description.rstrip('.')}. " if variable.description else ""
    return f"{meaning}{variable.name}, used in {', '.join(users)}."
