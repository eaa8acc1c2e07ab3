import { Textarea } from "@mantine/core";
import { IconTrash } from "@tabler/icons-react";
import { t } from "i18next";
import { useState } from "react";
import type { Api } from "../api/client";
import { diffLines, type DiffLine } from "../common/diffLines";
import { IconButton } from "../common/IconButton";
import { keep, kept, useKept } from "../common/kept";

interface Comment {
  path: string;
  line: DiffLine;
  text: string;
}

const isAt = (comment: Comment, path: string, line: DiffLine) =>
  comment.path === path && JSON.stringify(comment.line) === JSON.stringify(line);

const placeOf = ({ path, line }: Comment) =>
  line.kind === "removed"
    ? t("{{path}}, removed line {{number}}", { path, number: line.number })
    : `${path}:${line.number}`;

const keyOf = (workspace: string, worktree: string) => `comments ${workspace} ${worktree}`;

/** Or they would turn up in the next worktree of that name. */
export function dropComments(workspace: string, worktree: string) {
  keep(keyOf(workspace, worktree), undefined);
}

/** The comments on a review's lines. They are kept until they are sent. */
export function useComments(workspace: string, worktree: string, diffs: Api["FileDiff"][]) {
  const [comments = [], setComments] = useKept<Comment[]>(keyOf(workspace, worktree));
  const [newest, setNewest] = useState<string>();

  const box = (comment: Comment, isAdrift = false) => (
    <div key={placeOf(comment) + comment.line.text} className="comment">
      <Textarea
        className="grow"
        autosize
        autoFocus={placeOf(comment) === newest}
        label={isAdrift && placeOf(comment)}
        aria-label={t("Comment on {{place}}", { place: placeOf(comment) })}
        value={comment.text}
        onChange={({ target }) =>
          setComments(
            comments.map((one) => (one === comment ? { ...one, text: target.value } : one)),
          )
        }
      />
      <IconButton
        icon={IconTrash}
        label={t("Delete")}
        onClick={() => setComments(comments.filter((one) => one !== comment))}
      />
    </div>
  );
  const isInDiff = (comment: Comment) =>
    diffs.some(
      ({ path, diff }) =>
        path === comment.path && diffLines(diff).some((line) => isAt(comment, path, line)),
    );
  const written = comments.filter(({ text }) => text.trim());
  return {
    count: written.length,
    // It quotes no code, since all that is sent here counts as the user's own word.
    message: written.map((one) => `${placeOf(one)}: ${one.text.trim()}`).join("\n\n"),
    /** Not what has been typed since. */
    dropSent: () =>
      setComments(
        kept<Comment[]>(keyOf(workspace, worktree))?.filter((one) => !comments.includes(one)),
      ),
    /** Those whose line has changed since. */
    adrift: comments.filter((one) => !isInDiff(one)).map((one) => box(one, true)),
    below: (path: string, line: DiffLine) =>
      comments.filter((one) => isAt(one, path, line)).map((one) => box(one)),
    comment(path: string, line: DiffLine) {
      if (comments.some((one) => isAt(one, path, line))) return;
      setNewest(placeOf({ path, line, text: "" }));
      setComments([...comments, { path, line, text: "" }]);
    },
  };
}
