/**
 * The Java client of idmint. Begin with {@link io.github.idmint.IdmintClient}.
 *
 * <p>It keeps these rules:
 *
 * <ol>
 *   <li>A number of a range is issued at most once. What is left at exit is a gap.
 *   <li>All IDs come from one store, since two stores count through the same numbers.
 *   <li>An answer that is cut off, or is not what was asked for, is discarded whole.
 *   <li>Ranges that an admin's change has outdated are dropped within ten seconds, if a node is in reach (rule V11).
 * </ol>
 */
package io.github.idmint;
