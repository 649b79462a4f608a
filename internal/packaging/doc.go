// Package packaging holds dist.sh, which builds the archives, and the tests of those and of the files in deploy/.
// docs/install.md describes both.
package packaging
