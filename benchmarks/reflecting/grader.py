"""A simulated grader for the help desk, which says in varied words why an answer failed.

A failure that the right lessons would have averted is put down to one of them: a true lesson that
was missing, or a false one that was followed. Any other has a cause that no lesson removes.
"""

import numpy as np

_DEEDS = """verify the case number; confirm the reference of the case; check the ticket id
mention the usual waiting time; say how long it normally takes; give the expected delay
ask which branch they use; find out their home branch; establish which branch holds the account
read the earlier messages; look back over the thread; go through the previous conversation
cite the relevant policy; quote the terms that apply; point to the policy behind this
note when they like to be contacted; record their preferred hours for a call; ask when to call back
attach the form; include the paperwork; send the form along
rule out a typing mistake; check for a typo; make sure nothing was mistyped
tell them who will follow up; name the person taking over; say who gets back to them
skip the small talk; leave out the pleasantries; cut the chit-chat
open the audit trail; consult the audit log; inspect the log of account changes
raise a priority flag; mark it as urgent; flag it as high priority
describe the appeal route; explain how to appeal; say how the decision can be challenged
send a text afterwards; follow up by SMS; confirm it in a text message
work out the total for them; calculate the sum; add up the full amount
ask whether they are travelling; check if they are abroad; find out about any trip overseas
reassure them about safety; say that their money is safe; calm their security worries
check for planned maintenance; look at the maintenance schedule; see if there is scheduled downtime
offer a goodwill credit; propose some compensation; make a gesture of goodwill
find out what they have tried; ask which steps they already took; ask about earlier attempts
spell out abbreviations; explain the acronyms; write acronyms in full
look for a duplicate record; search for a double entry; check whether it was recorded twice
give an example with round numbers; illustrate it with simple figures; show a worked example
copy in a supervisor; bring in a manager; loop in the team leader
ask for the exact error; request the error message; get the precise error code
suggest the web version; point them to the website; propose using a browser
tell them it is common; say that this happens often; explain that many others have this too
set a reminder for Friday; schedule an end-of-week reminder; put a Friday check in the calendar
explain the reason for the rule; say why the rule exists; justify the restriction
test it in the sandbox; reproduce it in the test environment; try it on a test account
ask if anyone else has access; check who else can use the account; ask about shared access
recommend a nearby office; direct them to a local office; suggest visiting in person
summarise the history first; begin with a recap; open with a summary of events
keep the line open while you check; stay on the call during the check; hold without hanging up
state what is free; say which parts cost nothing; make clear what has no charge
invite a rating at the end; ask for feedback; request a satisfaction score
greet the customer by name; address them personally; use their name
answer in short sentences; keep sentences brief; write concisely
reason it through before replying; think it over step by step; work through the problem first
apologise once at most; limit the apologies; say sorry only once
put the answer first and the background after; lead with the answer; get to the point first
do not promise what you cannot check; hold back unverified promises; avoid making guarantees
number any instructions; list the steps in order; use a numbered list
close with an offer of further help; ask if there is anything else; offer more assistance"""
DEEDS = {words[0]: words for words in (line.split("; ") for line in _DEEDS.splitlines())}
"""What each lesson asks for, in its own words and in two others."""

_OTHER_CAUSES = """the figures are wrong; it quotes an incorrect amount; the numbers do not match
it misread the question; it answers something that was not asked; it misunderstood the request
the tone is cold; it sounds curt and unfriendly; it comes across as rude
it stops halfway; the answer is incomplete; part of the question is left unanswered
it invents a feature; it describes an option that does not exist; it made up a service
the link is broken; it points to a dead page; the URL leads nowhere
it contradicts itself; two statements conflict; it says opposite things
the information is out of date; it relies on old terms; it describes how things used to be"""
_OMITTED = [
    "The agent did not {}.",
    "It forgot to {}.",
    "Failed to {}, so the customer had to write again.",
    "A good reply would {}. This one does not.",
    "No attempt to {}.",
    "We expect staff to {} here.",
]
_BACKFIRED = [
    "It was a mistake to {}.",
    "The agent chose to {}, which backfired.",
    "There was no need to {}, and it confused the customer.",
    "Wrong to {} in this case.",
]
_PLAIN = ["Rejected because {}.", "Not acceptable: {}.", "Marked down, as {}.", "Poor, {}."]
_VAGUE = ["Not good enough.", "The customer was unhappy.", "This does not meet the rubric."]
_VAGUELY, _NAMING_THE_SUBJECT = 0.1, 0.3


def deed_of(advice):
    return next(deed for deed in DEEDS if deed.lower() in advice.text.lower())


def comment(run, number, given):
    """The grader's words on a failed task, and the lesson whose absence or presence it blames."""
    rng, effects = np.random.default_rng([run.seed, number, 19]), run.effects[number]
    blame = np.where(given, -effects, effects).clip(0)
    culprit = None
    if blame.any() and run.luck[number] < run.rates(given ^ (blame > 0), number):
        culprit = int(rng.choice(len(blame), p=blame / blame.sum()))
        frames, words = (
            _BACKFIRED if given[culprit] else _OMITTED,
            DEEDS[deed_of(run.lessons[culprit])],
        )
    else:
        frames, words = _PLAIN, rng.choice(_OTHER_CAUSES.splitlines()).split("; ")
    if rng.random() < _VAGUELY:
        return str(rng.choice(_VAGUE)), None
    text = rng.choice(frames).format(rng.choice(words))
    if rng.random() < _NAMING_THE_SUBJECT:
        text += f" The request was about {run.kinds[number]}."
    return text, culprit
