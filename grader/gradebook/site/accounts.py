"""Who may use the site, in which role, and by which personal link.

A link is worked out from its account's salt and the key in `site.key`. The gradebook holds only its digest, so that a
copy of the gradebook lets nobody in.
"""

import hmac
import os
import secrets
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec.structs import replace

from grader.common.base import GraderError, Record, digest
from grader.gradebook.intake.identities import Directory, is_same_person
from grader.gradebook.intake.rosters import Person
from grader.gradebook.store import Gradebook, as_json
from grader.lms.interface import Sender

Role: TypeAlias = Literal["student", "marker", "lead"]
KEY_FILE = "site.key"


class Account(Record, frozen=True):
    """One person on the site."""

    id: int
    role: Role
    person: Person
    is_active: bool  # One who has left the course can't sign in, but their work stays.
    salt: str

    @property
    def name(self) -> str:
        return self.person.name

    def as_sender(self, team: str, members: Sequence["Account"]) -> Sender:
        """Returns who a hand-in of theirs is from. It stays with this team, even if they later leave that."""
        sender = Sender(f"site {self.id} {team}".strip(), self.name, next(iter(self.person.ids), ""))
        return replace(sender, account=self.id, team=team, team_accounts=tuple(member.id for member in members))


def accounts_in(book: Gradebook, condition: str = "1", *values: object) -> list[Account]:
    """Returns the accounts, oldest first, or those that meet a condition in SQL."""
    rows = book.db.execute(f"SELECT * FROM accounts WHERE {condition} ORDER BY id", values).fetchall()
    return [
        Account(number, role, msgspec.json.decode(person, type=Person), bool(is_active), salt)
        for number, role, person, is_active, salt, _ in rows
    ]


def site_key(folder: Path) -> bytes:
    """Returns the secret from which links and cookies are made, and makes it if there is none."""
    path = folder / KEY_FILE
    if not path.is_file() or not path.read_bytes().strip():
        write_privately(path, secrets.token_hex(32).encode())
    with suppress(OSError):  # Unpacking a backup may have opened it to other users.
        path.chmod(0o600)
    return path.read_bytes().strip()


def write_privately(path: Path, content: bytes) -> None:
    """Replaces a file with one that only this user can read, and that is on the disk when this returns."""
    partial = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    with open(partial, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def secret_for(key: bytes, purpose: str) -> str:
    """Returns a secret that only the holder of the site's key can work out, and that is another for each purpose."""
    return hmac.new(key, purpose.encode(), "sha256").hexdigest()[:40]


class Accounts:
    """Reads and changes the accounts in a gradebook."""

    def __init__(self, book: Gradebook, key: bytes) -> None:
        self.book = book
        self._key = key

    def all(self) -> list[Account]:
        return accounts_in(self.book)

    def active(self, *roles: Role) -> list[Account]:
        return [account for account in accounts_in(self.book, "is_active") if account.role in roles]

    def with_token(self, token: str) -> Account | None:
        """Returns the active account whose link ends in this token."""
        return next(
            iter(accounts_in(self.book, "is_active AND link_digest = ?", digest(token.encode(errors="replace")))), None
        )

    def named(self, typed: str) -> Account:
        """Returns the one active account with this name or id, or raises `GraderError`."""
        accounts = accounts_in(self.book, "is_active")
        person = Directory([account.person for account in accounts]).find(Person(typed))
        found = [account for account in accounts if account.person == person or account.person.label == typed]
        if len(found) != 1:
            raise GraderError(f"No one person on the site has the name or id {typed!r}.")
        return found[0]

    def token_of(self, account: Account) -> str:
        return f"link_{secret_for(self._key, f'link {account.salt}')}"

    def enrol(self, roster: Sequence[Person]) -> None:
        """Makes the roster's students the active ones. Those who had an account keep it, with its link."""
        with self.book.writing():
            left = {account.id: account for account in self.all() if account.role == "student"}
            by_person = {account.person: account for account in left.values()}
            kept = {person: left.pop(by_person[person].id) for person in roster if person in by_person}
            changed = [person for person in roster if person not in kept]
            fits = {
                person: [each for each in left.values() if is_same_person(each.person, person)] for person in changed
            }
            claims = [account.id for accounts in fits.values() for account in accounts]
            for person, accounts in fits.items():  # Where two could be meant, nobody gets another's work.
                if len(accounts) == 1 and claims.count(accounts[0].id) == 1:
                    kept[person] = left.pop(accounts[0].id)
            for person in roster:
                if person in kept:
                    self._store(replace(kept[person], person=person, is_active=True))
                else:
                    self.add("student", person)
            for account in left.values():
                self.remove(account)

    def appoint(self, role: Role, name: str, is_user_name: bool = False) -> Account:
        """Gives the member of staff with this name this role, and an account if they have none.

        With `is_user_name`, the JupyterHub user of this name can sign in to that account.
        """
        if not (name := " ".join(name.split())) or len(name) > 100:
            raise GraderError("A marker or a lead needs a name, of at most 100 characters.")
        ids = (name,) if is_user_name else ()
        with self.book.writing():
            for account in self.all():
                if account.role != "student" and account.name.casefold() == name.casefold():
                    person = Person(account.name, ids or account.person.ids)
                    return self._store(replace(account, role=role, person=person, is_active=True))
            return self.add(role, Person(name, ids))

    def add(self, role: Role, person: Person) -> Account:
        with self.book.writing():
            ((number,),) = self.book.db.execute("SELECT coalesce(max(id), 0) + 1 FROM accounts")
            return self._store(Account(number, role, person, True, secrets.token_hex(16)))

    def renew(self, account: Account) -> Account:
        """Gives the account a new link. The old one stops working, and so does every browser that came by it."""
        return self._store(replace(account, salt=secrets.token_hex(16)))

    def remove(self, account: Account) -> None:
        if account.is_active:
            self.renew(replace(account, is_active=False))

    def follow_key(self) -> bool:
        """Makes the stored digests those of the present key's links. Returns whether that ended any link."""
        with self.book.writing():
            stale = [each for each in accounts_in(self.book, "is_active") if not self.with_token(self.token_of(each))]
            for account in stale:
                self._store(account)
        return bool(stale)

    def _store(self, account: Account) -> Account:
        link_digest = digest(self.token_of(account).encode())
        values = account.id, account.role, as_json(account.person), account.is_active, account.salt, link_digest
        with self.book.writing():
            if self.book.db.execute("SELECT * FROM accounts WHERE id = ?", (account.id,)).fetchall() != [values]:
                self.book.db.execute("INSERT OR REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?)", values)
                self.book.regroup()
        return account
