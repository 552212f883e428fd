// The Node client of idmint. It needs only Node's own modules, and keeps these rules:
//
//  1. A number of a range is issued at most once. What is left at exit is a gap.
//  2. All IDs come from one deployment, since two deployments count through the same numbers.
//  3. An answer that is cut off, or is not what was asked for, is discarded whole.
//  4. A halt, lift, delete, new ceiling or revoked token reaches the held ranges within ten seconds (V11).
//
// It is CommonJS, which ES modules can import too, so a program has one copy of each class.
"use strict";

const { Client } = require("./client.js");
const { IdmintError } = require("./errors.js");

module.exports = { Client, IdmintError };
