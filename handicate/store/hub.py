"""Pushing kept rounds to the Hugging Face Hub. Every try first reads what is there, so none repeats a commit."""

import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from handicate.errors import HandicateError, InputError, first_line
from handicate.outages import AwayError, Patience, away_in, may_pass
from handicate.progress import log
from handicate.store.card import release
from handicate.store.ledger import Ledger, Round
from handicate.store.writer import Writer

CALL_SECONDS, UPLOAD_SECONDS = 60.0, 1800.0
_TITLE = re.compile(r"(?:Round|Back to round) \d+: adapter (\w+)")
T = TypeVar("T")


class PushError(HandicateError):
    """A failure that waiting would not mend."""


@dataclass(frozen=True)
class History:
    commits: list[tuple[str, str]]
    """The id and the title of each commit on the main branch, newest first."""
    tags: set[str]

    def commit_of(self, one: Round) -> str | None:
        return next((commit for commit, found in self.commits if found == title(one)), None)

    def serves(self, one: Round) -> bool:
        """Whether the main branch has this round's adapter."""
        adapters = (match[1] for _, found in self.commits if (match := _TITLE.fullmatch(found)))
        return title(one).endswith(f" {next(adapters, None)}")

    def foreign_tags(self, ledger: Ledger) -> list[str]:
        """A round is tagged after its commit, so a tag without one comes from another run."""
        ours = {tag(one) for one in ledger.rounds if one.adapter and self.commit_of(one)}
        return sorted(name for name in self.tags - ours if re.fullmatch(r"round-\d+", name))


def title(one: Round, lead: str = "Round") -> str:
    return f"{lead} {one.round}: adapter {one.adapter:.16}"


def tag(one: Round) -> str:
    return f"round-{one.round}"


class Repo:
    def __init__(self, name: str, private: bool) -> None:
        from huggingface_hub import HfApi

        self.name, self._private, self._api = name, private, HfApi()

    def open(self, ledger: Ledger) -> History:
        """Create the repository if it is new, and refuse one that this run must not write to."""
        api, name = self._api, self.name
        self._call(partial(api.create_repo, name, private=self._private, exist_ok=True))
        info = self._call(partial(api.model_info, name))
        # Asking for a private repository does nothing to one that exists.
        if bool(info.private) != self._private:
            found, wanted = ("public", "true") if self._private else ("private", "false")
            raise InputError(
                f"publish.repo: {name} is {found}, but publish.private is {wanted}. "
                "Change one of them, or name a new repository."
            )
        if any(file.rfilename == "config.json" for file in info.siblings or ()):
            raise InputError(f"publish.repo: {name} holds a whole model, which an adapter would mask. Name a new one.")
        self._call(partial(api.auth_check, name, write=True))
        history = History(
            [(one.commit_id, one.title) for one in self._call(partial(api.list_repo_commits, name))],
            {one.name for one in self._call(partial(api.list_repo_refs, name)).tags},
        )
        if foreign := history.foreign_tags(ledger):
            raise InputError(
                f"publish.repo: {name} has the tag {foreign[0]} of another run. "
                "Name a new repository, or delete that run's tags."
            )
        return history

    def push(self, writer: Writer) -> None:
        """Push what the repository lacks of the champion's lineage, oldest first, and leave the champion on top."""
        Patience.with_storage(f"publish.repo: the Hub, for {self.name},").wait_out(partial(self._push, writer))

    def _push(self, writer: Writer) -> None:
        ledger = writer.store.ledger()
        history = self.open(ledger)
        for number in ledger.lineage(ledger.champion):
            one = ledger.rounds[number - 1]
            if (commit := history.commit_of(one)) is None:
                commit = self._commit(writer, history, one, title(one))
            if tag(one) not in history.tags:
                self._call(partial(self._api.create_tag, self.name, tag=tag(one), revision=commit, exist_ok=True))
            if one.commit != commit:
                one = one.model_copy(update={"commit": commit})
                ledger = writer.update(rounds=(*ledger.rounds[: number - 1], one, *ledger.rounds[number:]))
                log.info("round %d is on the Hub: %s, tag %s", number, self.name, tag(one))
        if (champion := ledger.champion_round) and not history.serves(champion):
            self._commit(writer, history, champion, title(champion, "Back to round"))

    def _commit(self, writer: Writer, history: History, one: Round, message: str) -> str:
        from huggingface_hub import CommitOperationAdd

        assert one.adapter is not None
        writer.renew()  # a process that was taken over must not push either
        files = release(writer.store, one.round, writer.store.adapter(one.adapter))
        operations = [CommitOperationAdd(name, data) for name, data in files.items()]
        # With the parent named, a commit that an earlier try left in flight and this one cannot both land.
        parent = history.commits[0][0] if history.commits else None
        made = self._call(
            lambda: self._api.create_commit(self.name, operations, commit_message=message, parent_commit=parent),
            UPLOAD_SECONDS,
        )
        history.commits.insert(0, (made.oid, message))
        return made.oid

    def _call(self, call: Callable[[], T], seconds: float | None = None) -> T:
        from httpx2 import LocalProtocolError
        from huggingface_hub.errors import HFValidationError

        try:
            return _within(seconds or CALL_SECONDS, call)
        except Exception as error:  # the client passes on the errors of httpx and Xet, which share no base class
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"HTTP {status}" if status else first_line(error)
            if status in (401, 403):
                raise InputError(
                    f"publish.repo: the Hub refused access to {self.name} ({cause}). "
                    "Set HF_TOKEN to a token that may write there."
                ) from None
            if said := getattr(error, "server_message", None):
                cause += f": {first_line(Exception(said))}"
            if status == 400 or isinstance(error, HFValidationError):
                raise InputError(f"publish.repo: the Hub does not accept {self.name} ({cause}). Mend that.") from None
            is_conflict = status in (409, 412)  # with someone else's commit, which the next try builds on
            if isinstance(error, LocalProtocolError) or (status and not (may_pass(status) or is_conflict)):
                raise PushError(f"publish.repo: cannot push to {self.name} ({cause}).") from None
            away = away_in(error)
            raise AwayError(cause, away.asked if away else None) from None


def _within(seconds: float, call: Callable[[], T]) -> T:
    """The client sets no timeout, so a silent server would hold the run for ever."""
    result: Future[T] = Future()

    def work() -> None:
        try:
            result.set_result(call())
        except BaseException as error:
            result.set_exception(error)

    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    thread.join(seconds)
    if not result.done():
        raise TimeoutError(f"no reply within {seconds:g} s")
    return result.result()
