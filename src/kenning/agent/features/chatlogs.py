from kenning.agent.chatlogs import delete_chatlogs, save_chatlog
from kenning.agent.features.base import Feature
from kenning.agent.project import Project


class Chatlogs(Feature):
    async def end_turn(self) -> None:
        session = self.session
        if session.agent.fields.chatlogs and session.parent is None:
            save_chatlog(session.project, session.agent, session.id)

    @classmethod
    def erase(cls, project: Project, session_id: str) -> None:
        delete_chatlogs(project, session_id)
