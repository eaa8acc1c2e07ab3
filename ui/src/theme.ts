import { createTheme, type CSSVariablesResolver } from "@mantine/core";

const cjk = '"PingFang SC", "Noto Sans CJK SC", "Microsoft YaHei"';

export const theme = createTheme({
  primaryColor: "sea",
  primaryShade: 7,
  colors: {
    // prettier-ignore
    sea: ["#e7f6f3", "#cdece7", "#a2dcd3", "#72cabd", "#4dbbab", "#25a392", "#108879", "#0b7268", "#095e56", "#074a44"],
    // prettier-ignore
    dark: ["#dedfe4", "#bfc1c9", "#9fa2ad", "#787b86", "#3a3c44", "#2f3138", "#25262c", "#1c1d21", "#17181b", "#121316"],
  },
  fontFamily: `"Inter Variable", ${cjk}, system-ui, sans-serif`,
  fontFamilyMonospace: `"JetBrains Mono Variable", ui-monospace, ${cjk}, monospace`,
  fontSizes: { xs: "0.75rem", sm: "0.8125rem", md: "0.875rem", lg: "1rem", xl: "1.25rem" },
  headings: {
    fontWeight: "600",
    sizes: {
      h1: { fontSize: "1.25rem" },
      h2: { fontSize: "1.125rem" },
      h3: { fontSize: "0.875rem" },
    },
  },
  defaultRadius: 6,
  respectReducedMotion: true,
  cursorType: "pointer",
  components: {
    Button: { defaultProps: { size: "xs" } },
    Badge: { defaultProps: { variant: "default", size: "sm", radius: "sm", tt: "none", fw: 500 } },
    Tooltip: {
      defaultProps: {
        openDelay: 400,
        fz: "xs",
        events: { hover: true, focus: false, touch: false },
      },
    },
    Menu: { defaultProps: { shadow: "md", withInitialFocusPlaceholder: false } },
    Modal: { defaultProps: { overlayProps: { backgroundOpacity: 0.4 } } },
    Checkbox: { defaultProps: { radius: 4 } },
    Select: { defaultProps: { allowDeselect: false } },
  },
});

const shared = {
  "--mantine-color-dimmed": "var(--dim)",
  "--mantine-color-placeholder": "var(--dim)",
  "--mantine-color-anchor": "var(--accent)",
  "--mantine-color-error": "var(--bad)",
  "--mantine-color-red-filled": "#c42b2b",
  "--mantine-color-red-filled-hover": "#a82424",
};

export const variables: CSSVariablesResolver = () => ({
  variables: {},
  light: { ...shared, "--mantine-color-text": "#1d1e23" },
  dark: shared,
});

/** For charts. They stand apart from each other, and from the page in both themes. */
export const SERIES_COLOURS = [
  "#25a392",
  "#5b8def",
  "#e2a03f",
  "#b07ae0",
  "#e06c75",
  "#7fb04f",
  "#4fb6d8",
  "#8b8f9c",
];
