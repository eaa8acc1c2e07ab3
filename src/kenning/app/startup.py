"""Settles a workspace's settings before a turn: trust, and what the user should hear of them."""

from kenning.agent.context import Context
from kenning.protocol.events import Choice


async def settle_trust(context: Context) -> None:
    project, caller = context.project, context.caller
    is_open = project.left_out and project.declined_claims != project.claims
    if is_open and caller.can_ask and not caller.is_model:
        answer = await context.ask(
            "trust",
            f"Trust {project.root}? Its settings can run code, widen permissions or redirect requests.",
            [Choice("yes", "Trust it"), Choice("no", "Work without them")],
            "\n".join(map(str, project.claims)),
        )
        if answer.choice == "yes":
            project.trust()
        else:
            project.declined_claims = project.claims
    if project.left_out:
        names = ", ".join(
            dict.fromkeys(c.setting for c in project.left_out if not c.is_about_a_key)
        )
        context.notify_once(
            f"This workspace is not trusted, so these settings are left out: {names}. "
            "Review them with `ken trust`."
        )
    elif project.trusted_for_now:
        for claim in project.claims:
            if claim.is_about_a_key:
                context.notify_once(f"Trusted for this run: {claim}")
    for warning in project.warnings:
        context.notify_once(warning)
