"""Access tokens. They are no part of any project's log, and only their hashes are stored."""

import hashlib
import re
import secrets
from typing import Literal, NamedTuple, get_args

from sqlalchemy import bindparam, func, insert, select, update

from lessonledger.errors import InvalidInputError, NotFoundError
from lessonledger.wire.common import checked_project
from memory_service.ledger.database import Database
from memory_service.ledger.facts import SERVICE
from memory_service.ledger.log import now
from memory_service.ledger.sql import Session, Statement, matching
from memory_service.ledger.tables import tokens

Right = Literal["read", "write", "admin"]
RIGHTS: tuple[Right, ...] = get_args(Right)
"""Each includes those before it."""

SECRET = re.compile(r"llt_[0-9a-f]{64}")
POLL_SECONDS = 0.25
"""How often a server that needs no token looks whether the first has been made."""
_LOCK = "/tokens"  # no project has this name

_FIELDS = select(*list(tokens.c)[1:])
_ALL = Statement(_FIELDS.order_by(tokens.c.number))
_BY_HASH = Statement(_FIELDS.where(*matching(tokens, "hash"), tokens.c.revoked.is_(None)))
_LAST_NUMBER = Statement(select(func.max(tokens.c.number)))
_ADD = Statement(insert(tokens))
_REVOKE = Statement(
    update(tokens).where(tokens.c.number == bindparam("which")).values(revoked=bindparam("at"))
)


class Token(NamedTuple):
    number: int
    project: str | None
    """None for every project."""
    right: Right
    agent: str | None
    """The only name under which it may write."""
    note: str
    created: int
    revoked: int | None = None

    @property
    def id(self) -> str:
        return f"tok_{self.number}"

    def sees(self, project: str) -> bool:
        return self.project in (None, project)


class Tokens:
    def __init__(self, database: Database) -> None:
        self._database = database

    def create(
        self, project: str | None, right: Right, agent: str | None = None, note: str = ""
    ) -> tuple[Token, str]:
        """The token, and its secret, which cannot be had again."""
        project = None if project is None else checked_project(project)
        agent = None if agent is None else _checked_agent(agent.strip())
        if len(note) > 200 or not note.isprintable():
            raise InvalidInputError("A token's note is one line of up to 200 characters")
        secret = f"llt_{secrets.token_hex(32)}"

        with self._database.writing(_LOCK) as session:
            token = Token(_last_number(session) + 1, project, right, agent, note, now())
            session.add(_ADD, (_hash(secret), *token))
        self._database.checkpoint()  # or a plain copy of the file would be open to all
        return token, secret

    def revoke(self, id_or_secret: str) -> Token:
        with self._database.writing(_LOCK) as session:
            known = (Token(*row) for row in session.rows(_ALL))
            named = next((each for each in known if each.id == id_or_secret), None)
            if (token := named or _find(session, id_or_secret)) is None:
                raise NotFoundError(
                    "That is neither a token's id, such as tok_1, nor a live secret"
                )
            token = token._replace(revoked=token.revoked or now())
            session.execute(_REVOKE, which=token.number, at=token.revoked)
        self._database.checkpoint()
        return token

    def find(self, secret: str) -> Token | None:
        """Never cached, so that a revocation holds on every server from its next request."""
        with self._database.reading() as session:
            return _find(session, secret)

    def all(self) -> list[Token]:
        with self._database.reading() as session:
            return [Token(*row) for row in session.rows(_ALL)]

    def exist(self) -> bool:
        with self._database.reading() as session:
            return exist(session)


def exist(session: Session) -> bool:
    """Revoked tokens count too. Otherwise, revoking the last would open the server to anyone."""
    return _last_number(session) > 0


def require_from_now_on(session: Session, why: str) -> None:
    """Make servers ask for tokens, by adding one that is already revoked."""
    if not exist(session):
        token = Token(1, None, "read", None, why, now(), revoked=now())
        session.add(_ADD, (_hash(secrets.token_hex(32)), *token))


def _find(session: Session, secret: str) -> Token | None:
    row = session.first(_BY_HASH, hash=_hash(secret)) if SECRET.fullmatch(secret) else None
    return None if row is None else Token(*row)


def _last_number(session: Session) -> int:
    return int(session.rows(_LAST_NUMBER)[0][0] or 0)


def _hash(secret: str) -> str:
    """A secret is 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode()).hexdigest()


def _checked_agent(agent: str) -> str:
    if not 0 < len(agent) <= 200 or not agent.isprintable():
        raise InvalidInputError("An agent's name is one line of 1 to 200 characters")
    if agent == SERVICE:
        raise InvalidInputError(f"{SERVICE!r} is the name under which the service itself writes")
    return agent
