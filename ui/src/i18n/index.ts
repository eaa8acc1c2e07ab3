import i18next from "i18next";
import { initReactI18next } from "react-i18next";
import en from "./en.json";
import zh from "./zh.json";

/** The English text is the key. en.json holds only the singular forms. */
void i18next.use(initReactI18next).init({
  resources: { en: { translation: en }, zh: { translation: zh } },
  lng: languageOf(navigator.language),
  fallbackLng: "en",
  keySeparator: false,
  nsSeparator: false,
  interpolation: { escapeValue: false },
  initAsync: false,
});

/** KEN_LANGUAGE is free text, since a model reads it too. */
function languageOf(setting: string): "en" | "zh" {
  return /^(zh|cn\b)|chinese|mandarin|中文|汉语/i.test(setting) ? "zh" : "en";
}

export function applyLanguage(setting: string) {
  const language = languageOf(setting || navigator.language);
  document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
  if (language !== i18next.language) void i18next.changeLanguage(language);
}
