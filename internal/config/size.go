package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/yamltree"
)

// These bound the work of reading a file. Each use of an alias counts.
const (
	maxClusters = 1000
	// Each pattern with a wildcard is compiled to a regular expression, which takes hundreds of times its size.
	maxWildcardPatterns = 20_000
	maxWildcardKiB      = maxFileKiB
	// Each name or pattern of a cluster is compared with every cluster.
	maxClusterComparisons = 1_000_000
	// maxSecretFilesMiB bounds all that {file: PATH} reads.
	maxSecretFilesMiB = 16
)

// checkSize refuses a file that would take too long or too much memory to read.
func checkSize(top *yaml.Node) error {
	if err := yamltree.CheckSize(top); err != nil {
		return err
	}
	var total workload
	return total.add("", top)
}

// workload counts the parts of a file that cost more than their size.
type workload struct {
	clusters        int
	clusterPatterns int
	wildcards       int
	wildcardBytes   int
}

// add counts a node and all below it. key is the one that the node is under.
func (w *workload) add(key string, written *yaml.Node) error {
	node := yamltree.Resolve(written)
	w.count(key, node)
	switch {
	case w.clusters > maxClusters:
		return yamltree.Errorf(written, "there are more than %d clusters: share them among several servers", maxClusters)
	case w.wildcards > maxWildcardPatterns || w.wildcardBytes > maxWildcardKiB<<10:
		return yamltree.Errorf(written, "there are more than %d patterns with * or ?, or more than %d KiB of them, "+
			"counting each use of an alias: use fewer", maxWildcardPatterns, maxWildcardKiB)
	case w.clusters*w.clusterPatterns > maxClusterComparisons:
		return yamltree.Errorf(written, "%d clusters can be named in at most %d places: use patterns, or share them among several servers",
			w.clusters, maxClusterComparisons/w.clusters)
	}
	for i, child := range node.Content {
		childKey := key
		if node.Kind == yaml.MappingNode {
			childKey = ""
			if isValue := i%2 == 1; isValue {
				childKey = yamltree.Resolve(node.Content[i-1]).Value
			}
		}
		if err := w.add(childKey, child); err != nil {
			return err
		}
	}
	return nil
}

func (w *workload) count(key string, node *yaml.Node) {
	if node.Kind == yaml.MappingNode && key == "clusters" {
		w.clusters++
	}
	if node.Kind == yaml.ScalarNode && (key == "cluster" || key == "clusters") {
		w.clusterPatterns++
	}
	if strings.ContainsAny(node.Value, "*?") {
		w.wildcards++
		w.wildcardBytes += len(node.Value)
	}
}

// readFile reads a file that a value names, unless too much has been read already.
func (v value) readFile(path string) ([]byte, error) {
	if v.secretFileBytes > maxSecretFilesMiB<<20 {
		return nil, fmt.Errorf("the files named before it come to more than the limit of %d MiB", maxSecretFilesMiB)
	}
	content, err := v.reader.readFile(path)
	v.secretFileBytes += len(content)
	if err != nil {
		v.secretFileBytes += maxFileKiB << 10 // so much may have been read before it failed
	}
	return content, err
}
