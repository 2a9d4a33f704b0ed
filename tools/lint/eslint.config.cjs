// tsc checks the names, and knows those of a browser.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
