import { t } from "i18next";
import type { Api } from "../api/client";
import { bytes } from "../common/format";

// The server holds the same limits. Checking here saves reading a large file first.
const MAX_BYTES = 20_000_000;
const MAX_FILES = 20;

export async function readUploads(files: File[], present: Api["Upload"][]) {
  const held = present.reduce((sum, upload) => sum + (upload.content.length * 3) / 4, 0);
  if (
    present.length + files.length > MAX_FILES ||
    files.reduce((sum, file) => sum + file.size, held) > MAX_BYTES
  ) {
    throw new Error(
      t("A message takes up to {{files}} files, of {{size}} together.", {
        files: MAX_FILES,
        size: bytes(MAX_BYTES),
      }),
    );
  }
  const taken = new Set(present.map((upload) => upload.name));
  return Promise.all(
    files.map(async (file) => ({ name: freeName(file.name, taken), content: await base64(file) })),
  );
}

/** Every pasted screenshot is called image.png. */
export function freeName(wanted: string, taken: Set<string>) {
  let name = wanted;
  for (let copy = 2; taken.has(name); copy++) name = wanted.replace(/(\.[^.]*)?$/, `-${copy}$1`);
  taken.add(name);
  return name;
}

function base64(file: File) {
  return new Promise<string>((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",")[1] ?? "");
    reader.onerror = () =>
      reject(new Error(t("{{name}} could not be read. For a folder, use @.", { name: file.name })));
    reader.readAsDataURL(file);
  });
}
