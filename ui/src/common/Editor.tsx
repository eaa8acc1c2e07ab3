import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { syntaxHighlighting } from "@codemirror/language";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState } from "@codemirror/state";
import {
  EditorView,
  highlightActiveLine,
  highlightSpecialChars,
  keymap,
  lineNumbers,
} from "@codemirror/view";
import { useEffect, useEffectEvent, useRef } from "react";
import { highlighters, useLanguage } from "./highlight";
import { styleNonce } from "./nonce";

interface Props {
  value: string;
  /** Picks the language. */
  path: string;
  label: string;
  line?: number;
  /** Without it, the text is read-only. */
  onChange?: (text: string) => void;
}

const languageSlot = new Compartment();
const look = EditorView.theme({
  "&": { height: "100%", fontSize: "12px", background: "var(--page)" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { caretColor: "currentColor !important", outline: "none" },
  ".cm-gutters": {
    border: "none !important",
    background: "var(--page) !important",
    color: "var(--dim) !important",
  },
  ".cm-lineNumbers .cm-gutterElement": { padding: "0 10px 0 14px" },
  ".cm-activeLine": { background: "var(--hover) !important" },
  ".cm-panels": {
    background: "var(--side) !important",
    color: "inherit !important",
    borderColor: "var(--line) !important",
  },
  ".cm-textfield, .cm-button": {
    background: "var(--page) !important",
    border: "1px solid var(--line) !important",
    borderRadius: "4px",
    fontSize: "12px",
  },
  ".cm-searchMatch": { background: "#f2c26155 !important" },
});

export default function Editor({ value, path, label, line, onChange }: Props) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const language = useLanguage(path);
  const changed = useEffectEvent((text: string) => text !== value && onChange?.(text));

  const create = useEffectEvent(
    () =>
      new EditorView({
        parent: parent.current as HTMLElement,
        doc: value,
        extensions: [
          look,
          lineNumbers(),
          highlightActiveLine(),
          highlightSpecialChars(),
          history(),
          search({ top: true }),
          keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
          highlighters.map((highlighter) => syntaxHighlighting(highlighter)),
          languageSlot.of([]),
          onChange ? EditorView.lineWrapping : EditorState.readOnly.of(true),
          EditorView.cspNonce.of(styleNonce),
          EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
          EditorView.updateListener.of(
            (update) => update.docChanged && changed(update.state.doc.toString()),
          ),
        ],
      }),
  );

  useEffect(() => {
    const created = (view.current = create());
    return () => created.destroy();
  }, []);

  useEffect(() => {
    view.current?.dispatch({ effects: languageSlot.reconfigure(language ?? []) });
  }, [language]);

  useEffect(() => {
    const editor = view.current;
    const changes =
      editor && difference(editor.state.doc.toString(), value.replace(/\r\n?/g, "\n"));
    if (changes) editor.dispatch({ changes });
  }, [value]);

  useEffect(() => {
    const doc = view.current?.state.doc;
    if (!doc || !line) return;
    const anchor = doc.line(Math.min(Math.max(line, 1), doc.lines)).from;
    view.current?.dispatch({
      selection: { anchor },
      effects: EditorView.scrollIntoView(anchor, { y: "center" }),
    });
  }, [line, value]);

  return <div ref={parent} className="scroll" />;
}

/** Only the stretch that differs, so that the cursor and the scroll position stay. */
function difference(before: string, after: string) {
  if (before === after) return undefined;
  const shortest = Math.min(before.length, after.length);
  let [head, tail] = [0, 0];
  while (head < shortest && before[head] === after[head]) head++;
  while (head + tail < shortest && before.at(-1 - tail) === after.at(-1 - tail)) tail++;
  return { from: head, to: before.length - tail, insert: after.slice(head, after.length - tail) };
}
