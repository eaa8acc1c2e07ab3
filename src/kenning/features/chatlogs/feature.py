from kenning.agent.feature import Feature
from kenning.app.project import Project
from kenning.features.chatlogs.service import delete_chatlogs, save_chatlog


class Chatlogs(Feature):
    async def end_turn(self) -> None:
        session = self.session
        if session.agent.fields.chatlogs and session.parent is None:
            save_chatlog(session.project, session.agent, session.id)

    @classmethod
    def erase(cls, project: Project, session_id: str) -> None:
        delete_chatlogs(project, session_id)
