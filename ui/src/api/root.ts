const KEY = "kenning-api-root";

function inventRoot() {
  const bytes = [...crypto.getRandomValues(new Uint8Array(16))];
  const root = `/api/~${bytes.map((byte) => byte.toString(16).padStart(2, "0")).join("")}/`;
  localStorage.setItem(KEY, root);
  return root;
}

/**
 * This browser's own alias of `/api/`, and the path of its cookie. Cookies ignore ports but storage
 * does not, so a server on another port cannot learn the path, and is never sent the cookie.
 */
export const apiRoot = localStorage.getItem(KEY) ?? inventRoot();
