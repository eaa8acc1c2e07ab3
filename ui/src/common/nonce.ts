/** Lets a library's inserted styles through the Content-Security-Policy. */
export const styleNonce =
  document.querySelector<HTMLElement>("meta[property=csp-nonce]")?.nonce ?? "";

// Where the scroll lock of Mantine's dialogs looks for it.
Object.assign(window, { __webpack_nonce__: styleNonce });
