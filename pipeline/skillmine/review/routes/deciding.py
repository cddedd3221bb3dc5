"""Approving and rejecting."""

from fastapi import APIRouter, Response

from skillmine.review.desk import Notice
from skillmine.review.page import CurrentPage, Field, Names
from skillmine.stages import decisions

router = APIRouter()


@router.post("/approve")
def approve(
    page: CurrentPage,
    names: Names,
    note: Field = "",
    revision: Field = "",
    override: Field = "",
    keep_personal: Field = "",
    following: Field = "",
) -> Response:
    """`revision` is the text that the reviewer read: a draft that has changed since is refused."""
    reasons = {"note": note.strip(), "override": override.strip(), "keep_personal": keep_personal.strip()}
    approvals = decisions.approve(page.workspace, names, revision=revision or None, **reasons)
    approved = tuple(f"{approval.name} {approval.version}" for approval in approvals if approval.version)
    if refused := [approval for approval in approvals if not approval.version]:
        given = reasons | {"revision": revision, "following": following}
        return page.render("refused", 409, approved=approved, refused=refused, given=given)
    impact = tuple(dict.fromkeys(line for approval in approvals for line in approval.impact))
    return page.go_on(following, Notice("approved", approved, impact))


@router.post("/reject")
def reject(page: CurrentPage, names: Names, reason: Field = "", following: Field = "") -> Response:
    decisions.reject(page.workspace, names, reason.strip())
    # A turned-down update is not on the list of rejections, and has no undo.
    can_undo = decisions.rejections(page.workspace).keys() >= set(names)
    return page.go_on(following, Notice("rejected" if can_undo else "declined", tuple(names)))


@router.post("/unreject")
def unreject(page: CurrentPage, names: Names) -> Response:
    decisions.unreject(page.workspace, names)
    return page.go_to("/", Notice("unrejected", tuple(names)))
