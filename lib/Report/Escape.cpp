//===- Escape.cpp - Users' text on its way to a terminal ------------------===//

#include "Escape.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

using namespace llvm;

static bool isControl(UTF32 code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) ||
         (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

static std::string spell(UTF32 code) {
  return code <= 0xFF ? "\\x" + utohexstr(code, /*LowerCase=*/true, 2)
                      : "\\u" + utohexstr(code, /*LowerCase=*/true, 4);
}

std::string mgpu::escapeControls(StringRef text, StringRef kept) {
  std::string escaped;
  for (const UTF8 *next = text.bytes_begin(); next != text.bytes_end();) {
    const UTF8 *start = next;
    UTF32 code = 0;
    if (convertUTF8Sequence(&next, text.bytes_end(), &code, strictConversion) !=
        conversionOK) {
      escaped += spell(*start);
      next = start + 1;
    } else if (isControl(code) && !kept.contains(static_cast<char>(*start))) {
      escaped += spell(code);
    } else {
      escaped.append(start, next);
    }
  }
  return escaped;
}
