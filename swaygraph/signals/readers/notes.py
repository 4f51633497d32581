"""The step and the units as stated in the text above a table."""

import dataclasses
import decimal
import math
import re

from swaygraph.signals.readers.source import GROUPED, NUMBER, is_ambiguous, to_number, ungrouped
from swaygraph.signals.readers.unit_remarks import unit_remarks
from swaygraph.signals.units import FEWEST_NANOSECONDS, hertz, recognised, seconds

_SAMPLING = (
    r"(?:sampl(?:e|ing)|samp\.?|scan(?:ning)?|acquisition|logging|recording|daq|output|storage|export|abtast)[ _-]?"
)
_LABELS = {
    "step": rf"(?:d|[\u0394\u2206] ?|delta[ _-]?)t|time[ _-]?(?:step(?: size)?|increment|interval)|zeitschritt"
    rf"|{_SAMPLING}(?:intervall?|period|spacing|step)|spaced at|intervals? of",
    "rate": rf"f_?s|{_SAMPLING}(?:rate|freq(?:uency|uenz|\.)?)|sampled at|samples? ?(?:per |/)s(?:ec(?:ond)?)?|sps"
    r"|odr|output data rate|fr[eé]quence d.[eé]chantillonnage|frecuencia de muestreo",
    "vague": rf"{_SAMPLING}time|sampling|(?:data )?rate|interval|increment|step(?: size)?|t_?s|delta_x"
    r"|h(?:orizontal )?resolution|x[ _]?incr(?:ement)?|tinterval",
}
_VALUE = rf"{GROUPED}(?!\d)|[1-9]\d{{0,2}}(?: \d{{3}}){{1,3}}(?!\d)|{NUMBER}(?<!,)"
_WORD = r'[^\s,;|"=:()\[\]]{1,24}'
_STATEMENT = re.compile(
    r"(?<!\w)(?:" + "|".join(f"(?P<{kind}>{labels})" for kind, labels in _LABELS.items()) + r")"
    r"(?: ?\((?:dt|fs)\))?"
    rf'(?:[ _"]{{0,3}}[(\[](?P<bracketed>[^()\[\]\n]{{1,24}})[)\]]|(?:_| in | ?/ ?|, )(?P<suffix>(?!\d){_WORD}))?'
    r'(?P<gap>(?: is | of |[ \t=:,;|"]|\.{2,99}+){1,99}+)'
    r"(?P<over>1(?:\.0{0,9})? ?/ ?)?"
    rf"(?P<value>{_VALUE})",
    re.IGNORECASE,
)
_UNIT = re.compile(
    rf'[ \t,;|"]{{0,40}}(?:in )?[(\[]?((?![-+.]?\d){_WORD}(?: ?(?:/|per ) ?(?!ch)\w+)?|1/s\w*)[)\]]?', re.IGNORECASE
)
_END = re.compile(r'[ \t".)\]]*($|[,;|(#%]|[^\W\d][\w .]{0,30}[=:])')
_IN_SAMPLES = r"(?:(?:samples?|sa|s) ?(?:per |/ ?)s(?:ec(?:ond)?)?|sps)\b"
_MENTION = re.compile(
    r"(?i)(sampl(ing|ed|e[ _]?(rate|freq|interval))|(recorded|logged|acquired) at)\b.{0,30}?\d *(k?Hz|[mu\xb5]?s)\b"
    rf"|\d *k?{_IN_SAMPLES}"
)
_BARE_RATE = re.compile(rf"(?i)(?<![\w./-])(?<!\d[ ,])(\d[\d.,]{{0,20}})(?<!,) ?(k?){_IN_SAMPLES}(?! ?[=:])")
_OTHER_SERIES = re.compile(
    r"\b(orig|raw|native|m(ax|in)(imum)?\b|video|camera|filter|solver|integration|analysis|gps|gnss|control|tempera)"
)
_OWN_SERIES = re.compile(
    r"(?:^|  |\t|\. |\b(?:with|at|and|an?)\b)(?:\W|_|\b(?:the|data|record(?:ed|ing)?|signal|file|values"
    r"|points|samples|acc\w*|time|series|history|digital|daq|adc?|acquisition|ch(?:annel)?"
    r"|actual|effective|final|new|nominal|uniform(?:ly)?"
    r"|constant|fixed|equal(?:ly)?|even(?:ly)?|is|are|was|were|of|in"
    r"|rate|sampling|ground|motion|test|measurement|stream)\b)*+$"
)
"""The words before a label that leave it the step of the table itself."""
_THINNED = re.compile(
    r"(?i)decimat|(re|down|sub|up)-?sampl"
    r"|thinn(ed|ing)|reduc(ed|tion)[ _-]?(factor|ratio|rate|step|interval|freq)|data reduction"
    r"|averag(ed|ing)|(reduced|interpolated) (to|by)|(stored|saved|exported) at"
    r"|every (\d+ ?(st|nd|rd|th)|other|second|third|fourth|fifth|tenth)\b|time[ _-]?(scal|compress)"
    r"|\b(dt|step|interval|period|rate|fs)[ _-]?units?\W+(?!(s|secs?|seconds?|hz)\b)\w"  # a unit set apart
    r"|^\W*(skip|stride)\W+(?![01]\b)\d"
    r"|(averages?|avg|mean) (of|over) \d|(averages|avgs?|oversampl\w*)\W+(?![01]\b)\d+\W*$"
)
_SAMPLES = re.compile(r"(?i)(\D*(?<![a-z])(?:samples|points|scans|readings)(?![a-z])\D*)(?![01]\b)\d+[\s,;]*")
_LENGTH = re.compile(
    r"(?i)(?:[\W_]|samples|points|scans|readings|number|num|no|nr|of|total|data|count|per|in|ch(?:annel)?"
    r"|file|record(?:ed)?|pre|post|trigger|block|buffer|cycle|second|sec|acc\w*|time"
    r"|missing|lost|to (?:read|acquire)|acquired|n|s)*+"
)
"""The words of a setting that counts samples and leaves their step alone, as "Samples to average" does not."""
_TIME_UNIT = re.compile(
    r"(?i)(?<![a-z])(?:(?:time|t|zeit|horizontal)[ _-]?(?:units?|einheit)|times?(?: is| are)? in(?! utc)"
    r"|units? of time)\b[^\w\n]{1,9}([^\W\d]+)"
)
_SHARED = re.compile(r"(?i)\b(aggregate|total|shared|multiplexed|per (min|hour))")
_FREQUENCY = re.compile(
    rf"(?i)(?<![\d.])(?!,)(?P<value>{_VALUE}) ?[,;\t]?[(\[]?(?P<unit>k?(?:Hz|[sf]ps|S/s|samples/s))(?![a-z])"
    rf"|[(\[_](?P<label>k?Hz)[)\]]?[ \t=:,;]{{1,9}}(?P<setting>{_VALUE})"
    rf"|\bevery (?P<period>{NUMBER}) ?(?P<time>[mu\xb5]?s)\b"
)
_NO_RATE = re.compile(
    r"(?i)filt|(low|high|band)[ _-]?(pass|stop)|cut[ _-]?off|corner|alias|nyquist|notch|butterworth|bessel|\b[lh]pf?\b"
    r"|excit|loading|forcing|driv(e|ing)|sine|sinus|harmonic|sweep|chirp|cycl(e|ic)|(test|load|input)[ _-]?freq"
    r"|bandwidth|response|range|natural|resonan|eigen|fundamental|dominant|\bmod(e|al)\b|\bf_?[nc0]\b"
    r"|mains|(line|power)[ _-]?freq|supply|\bhum\b|carrier|resolution|tiefpass|hochpass"
)
_PERIOD = re.compile(
    r"(?i)(?<![\w.])(?!(?:19|20)\d0s)\d[\d.,e+-]{0,20} ?[,;\t]?[mu\xb5]?s(?:ec\w*)?\b(?!/)"
    r"|[(\[][mu\xb5]?s[)\]][\s=:,;]+\d"
)
_PACE = re.compile(
    r"(?i)(?<![a-z])(?:(?:frame)?rate|freq\w*|interval)\W+\d[\d.,]*+ ?[^\W\d]*[\s,;]*$"
    r"|(?<![a-z])(?:fps\b|(?P<counted>[a-z]{3,20})(?: ?/ ?| per )(?:s|sec|second|min|minute)\b)"
)
_NO_STEP = re.compile(r"(?i)duration|dauer|hold|dwell|pause|wait|delay|ramp|total|elapsed|length|timeout")
_BARE_NUMBER = re.compile(rf'\W*([^\W\d][^=:,;\t]{{0,40}}?)[\s=:,;"]+({NUMBER})(?:[\s,;"]+\2)*[\s,;"]*')
_STEP_LIKE = re.compile(r"(?i)inc|step|delta|interval|period|spacing|sampl|time")
_NO_TIME = re.compile(
    r"(?i)ratio\b|damping|strain|stress|drift|disp|force|load|stiff|friction|coeff|poisson|offset|tol|err|version"
    r"|length|width|height|thick|diam|area|mass|weight|volt|current|ampl|\b(min|max|mean)|[(\[]"
)
_WRITTEN = re.compile(r"(?i)output|stor(ed|age)|saved?|logg|export|written|\beach\b|per ch")


@dataclasses.dataclass(frozen=True)
class StatedStep:
    """What a header says of the time step. `slack` is the share by which another step may differ and still agree.

    A header that speaks of a step but leaves it in doubt gives no `dt`, and `doubt` holds its words.
    """

    dt: float | None = None
    slack: float = 1e-4
    doubt: str = ""

    def contradicts(self, other: float) -> bool:
        return self.dt is not None and abs(other / self.dt - 1) > self.slack


def stated_step(notes: str, comma: bool = False) -> StatedStep:
    """The step from words such as "dt = 0.01" or "Sampling rate: 2 kHz". `comma` says that decimals follow a comma."""
    lines = [_BARE_RATE.sub(_labelled, line[:2000]) for line in notes.split("\n")]
    thinned = [line for line in lines if _THINNED.search(line) or _groups_samples(line)]
    units = [*(one.word for one in unit_remarks(notes, time=True)), *_TIME_UNIT.findall(notes[:100_000])]
    in_seconds = all(seconds(unit) == 1 for unit in units if unit)
    matches = (match for line in lines for match in _STATEMENT.finditer(line))
    steps = [step for match in matches if (step := _step(match, comma, thinned, in_seconds))]
    known = sorted((step for step in steps if step.dt), key=lambda step: step.slack)
    if not known:
        mention = _MENTION.search(notes[:100_000])
        return steps[0] if steps else StatedStep(doubt=repr(mention[0]) if mention else "")
    best, rivals = known[0], [step for step in known if (step.slack < math.inf) == (known[0].slack < math.inf)]
    for step in rivals:
        if best.dt and step.dt and abs(best.dt / step.dt - 1) > min(step.slack, 0.15):
            return StatedStep(doubt=f"both {best.dt:g} s and {step.dt:g} s")
    rival = None if thinned else next((line for line in lines if _has_other_rate(line, best)), None)
    return StatedStep(doubt=f"both {best.dt:g} s and {rival.strip()[:60]!r}") if rival else best


def _groups_samples(line: str) -> bool:
    return bool((match := _SAMPLES.fullmatch(line[:200])) and not _LENGTH.fullmatch(match[1]))


def possible_step(notes: str) -> str:
    """The first line with a rate or a number of seconds that is not plainly something other than a step."""
    for line in [line[:2000] for line in notes[:100_000].split("\n")]:
        paced = (pace := _PACE.search(line)) and re.search(r"\d", line) and not recognised(pace["counted"] or "")
        paced = paced and not re.search(r"(?i)hz|strain|\bdeg|\brad|\brev", line)
        period = (paced or _PERIOD.search(line)) and not (_NO_STEP.search(line) or _NO_RATE.search(line))
        if period or _has_other_rate(line, StatedStep(1e-30)) or _may_set_step(line):
            return line.strip()[:60]
    return ""


def _may_set_step(line: str) -> bool:
    """Whether a setting without a unit has the size of a step or a rate, and a name that does not rule that out."""
    if not (match := _BARE_NUMBER.fullmatch(line[:200])) or _NO_TIME.search(match[1]) or _NO_STEP.search(match[1]):
        return False
    if re.fullmatch(r"(?i)s_?[rf]|f_?samp\w*|\w*rate", match[1]):
        return True
    value = to_number(match[2])
    if not 1e-9 < value < 1:
        return False
    return bool(_STEP_LIKE.search(match[1])) or (value <= 0.1 and abs(1 / value - round(1 / value)) < 1e-3 / value)


def _labelled(rate: re.Match[str]) -> str:
    """A rate such as "200 SPS" in hertz, with the label that its unit implies if it has none."""
    labelled = any(one.end() == rate.end(1) and not one["vague"] for one in _STATEMENT.finditer(rate.string))
    return f"{'' if labelled else 'sample rate '}{rate[1]} {rate[2]}Hz"


def _has_other_rate(line: str, step: StatedStep) -> bool:
    """Whether a line gives a frequency that is neither the rate of `step` nor plainly that of something else."""
    start, explained = 0, False
    for match in _FREQUENCY.finditer(line):
        before, start = line[start : match.start()], match.end()
        after = re.split(r"[,;|\t]|  |\. |[^\W\d][\w -]{0,30}[=:]", line[start:])[0]
        if match["period"]:
            dt = to_number(match["period"]) * (seconds(match["time"]) or 1)
        else:
            rate = _amount(match["value"] or match["setting"]) * (hertz(match["unit"] or match["label"]) or 1)
            dt = 1 / abs(rate) if rate else math.inf
        # The second frequency of "0.1 Hz to 25 Hz" is explained by the words before the first.
        if not (explained and re.fullmatch(r"(?:[\W\d]|to|and)*", before)):
            explained = bool(
                _NO_RATE.search(_WRITTEN.split(before)[-1])
                or _OTHER_SERIES.search(_WRITTEN.split(before)[-1].lower())
                or (_NO_RATE.search(after) and not _WRITTEN.search(before + after))
            )
        if not explained and abs(dt / (step.dt or dt) - 1) > (0.02 if step.slack > 0.15 else max(step.slack, 0.02)):
            return True
    return False


def _step(match: re.Match[str], comma: bool, thinned: list[str], in_seconds: bool) -> StatedStep | None:
    """The step in one statement, or None if the statement turns out to be about something else.

    Other words before the label may change its meaning, so such a step gives way to any other. `thinned` holds the
    lines which say that the step was changed afterwards, and `in_seconds` that no other unit of time is stated.
    """
    line, label = match.string, match["step"] or match["rate"] or match["vague"]
    clause, rest, value = re.split(r"[,;|(]", line[: match.start()])[-1], line[match.end() :], match["value"]
    before = re.split(r"\d", clause)[-1]
    doubt = StatedStep(doubt=repr(line[match.start() :].strip()[:60]))
    qualified = bool(re.search(r"\w", before))
    rest = re.sub(rf'^(?:[ \t,;|"]+{re.escape(value)}(?![\d.]))+', "", rest)  # the same value for each channel
    units = [word] if (word := match["bracketed"] or match["suffix"]) else []
    after = None if re.match(r"[ ,;]*\w+ *=", rest) else _UNIT.match(rest)
    if after and (seconds(after[1]) or hertz(after[1])):
        units, rest = [*units, after[1]], rest[after.end() :]
    elif after and recognised(after[1]) and len(label) < 3:
        return None  # FS is also the full scale of a sensor
    sizes = {(seconds(unit), hertz(unit)) for unit in units}
    period, rate = next(iter(sizes), (None, None))
    labview = label == "Delta_X" and not re.fullmatch(r"1[.,]0*", value)  # it writes 1 where no step is set
    if match["vague"] and not labview:
        return doubt if not qualified and (period or rate or re.match(r"(?i)samp|ts|delta|h|x|tint", label)) else None
    if len(label) < 3 and not (period or rate) and (units or label in ("FS", "dT") or (qualified and match["rate"])):
        return None

    amount = _amount(value)
    if not 0 < amount < math.inf or len(sizes) > 1 or (units and not (period or rate)):
        return doubt
    if is_ambiguous(value) and ("," in value or comma or (rate == 1 and amount < 10)):
        return doubt
    if "," in value and match["gap"].endswith(",") and not value.startswith("0,"):
        return doubt  # these may be two cells
    if re.match(r' *([-/*^x\xd7~]|to|or) *\.?\d|[ \t,;|"]*\.?\d+(\.\d+)?($|[\t,;|]| *k?Hz| *m?s\b)', rest):
        return doubt  # a range, a product or a list
    if period == 1e-9 and amount < FEWEST_NANOSECONDS:
        return doubt
    if not units:
        if not (in_seconds or match["rate"]):
            return doubt
        if not _END.match(rest) or (amount < 10 if match["rate"] or match["over"] else amount >= 1):
            return doubt  # the unit may be ms or kHz
        period, rate = (None, 1.0) if match["rate"] else (1.0, None)
    if match["over"] and (rate or match["rate"]):
        return doubt  # "1/5 ms" may be one sample in 5 ms
    if thinned and (match["rate"] or not _THINNED.search(line[: match.start()])):
        return doubt
    subject = re.sub(r"(?<=[a-z])\d+\s*$", "", clause.lower())  # "GPS1" is a word, and "Channel 1" is not
    subject = re.split(r"\d", subject)[-1][-200:]
    if _OTHER_SERIES.search(subject) or (len(label) > 2 and not _OWN_SERIES.search(subject)):
        return doubt
    dt = 1 / (amount * rate) if rate else (period or 1) / amount if match["over"] else amount / (1 / (period or 1))
    if _is_amended(rest, dt):
        return doubt
    exponent = decimal.Decimal(repr(amount)).as_tuple().exponent
    rounding = 0 if match["over"] else min(0.49 * 10.0 ** int(exponent) / amount, 0.15)
    alone = not re.search(r"\w", clause)
    return StatedStep(dt, max(rounding, 1e-4) if alone else math.inf) if 0 < dt < math.inf else doubt


def _amount(value: str) -> float:
    return to_number(ungrouped(value, "," if re.search(r",\d*$", value) and value.count(",") < 2 else "."))


def _is_amended(rest: str, dt: float) -> bool:
    """Whether the words after a step, up to the next setting, may change it, as "-> 200 Hz" does."""
    clause = re.split(r"[,;|\t]|  |\. |[^\W\d]\w* ?[=:]", rest)[0]
    if re.match(r"(?i)[ ,;(]*(then|later|now|changed|switched|after)\b", rest) or _SHARED.search(clause):
        return True
    if re.match(r"(?i)\W*(low|high|band|anti|filter|cut|nyquist|for \d|duration)", clause):
        return False
    if _OTHER_SERIES.search(clause.lower()):
        return True
    for value, unit in re.findall(rf"({NUMBER}) ?([^\s()]*)", clause):
        amount, period, rate = to_number(value), seconds(unit), hertz(unit)
        if (period and abs(amount * period - dt) > 0.02 * dt) or (rate and abs(amount * rate * dt - 1) > 0.02):
            return True
    return bool(re.search(r"(>|\u2192|\xf7|\bto|\bby) *\.?\d", clause))
