"""What is known about the running turn, or the last one."""

from dataclasses import dataclass, field

from kenning.protocol.messages import Usage


@dataclass
class Turn:
    is_running: bool = False
    number: int = 0  # of the user's message in the log; 0 until that is saved
    steps: int = 0
    usage: Usage = field(default_factory=Usage)
    answer: str = ""
    steering: list[str] = field(default_factory=list)  # typed meanwhile, and not yet delivered
    changed_files: bool = False  # known for certain: a command only may have
    unverified: bool = False
