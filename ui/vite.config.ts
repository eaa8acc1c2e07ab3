import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  // The server puts a fresh nonce here, for the styles that Mantine and CodeMirror insert.
  html: { cspNonce: "STYLE_NONCE" },
  build: {
    outDir: "../src/kenning/frontends/web/static",
    emptyOutDir: true,
    assetsInlineLimit: 0,
    chunkSizeWarningLimit: 1500,
    reportCompressedSize: false,
    license: { fileName: "assets/licenses.md" },
  },
  clearScreen: false,
  server: {
    host: "127.0.0.1",
    cors: false,
    // Host stays the page's own, so that it matches Origin.
    proxy: { "/api": { target: process.env.KEN_API, changeOrigin: false } },
  },
});
