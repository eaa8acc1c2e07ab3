import { fromServer } from "../i18n/server";

/** From the server. `Backticks` mark code in the first line; later lines may quote the user's own. */
export function Prose({ text }: { text: string }) {
  const [first = "", ...rest] = fromServer(text).split("\n");
  const marked = first.split(/`([^`]+)`/).map((piece, index) =>
    index % 2 ? (
      <code key={index} className="mono">
        {piece}
      </code>
    ) : (
      piece
    ),
  );
  return [...marked, ...rest.map((line) => `\n${line}`)];
}
