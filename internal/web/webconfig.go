package web

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	toolkit "github.com/prometheus/exporter-toolkit/web"
	"go.yaml.in/yaml/v3"

	"github.com/keepup-kafka/keepup/internal/yamltree"
)

// The toolkit reads the web config at every request, and the files that it names at every handshake, with no limit.
const (
	maxWebConfigKiB    = 512
	maxWebConfigValues = 2000
	maxCertificateKiB  = 4096
)

// readWebConfig refuses a file that would be slow to read.
func readWebConfig(path string) (*toolkit.Config, error) {
	content, err := readBounded(path, maxWebConfigKiB)
	if err != nil {
		return nil, err
	}
	documents, err := yamltree.Flatten(string(content))
	if err != nil {
		return nil, err
	}
	if len(slices.Concat(documents...)) > maxWebConfigValues {
		return nil, fmt.Errorf("it has more than %d users and settings: put a proxy in front for so many", maxWebConfigValues)
	}
	config := &toolkit.Config{}
	return config, yaml.Unmarshal(content, config)
}

// validateWebConfig is the toolkit's check, once the files are known to be small enough for it.
func validateWebConfig(path string) error {
	if path == "" {
		return nil
	}
	config, err := readWebConfig(path)
	if err != nil {
		return err
	}
	tls := &config.TLSConfig
	tls.SetDirectory(filepath.Dir(path))
	for key, file := range map[string]string{"cert_file": tls.TLSCertPath, "key_file": tls.TLSKeyPath, "client_ca_file": tls.ClientCAs} {
		if file == "" {
			continue
		}
		if _, err := readBounded(file, maxCertificateKiB); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return toolkit.Validate(path)
}

func readBounded(path string, limitKiB int) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Mode()&fs.ModeNamedPipe != 0 {
		return nil, errors.New("it is a pipe, and is read again for each client: give a file")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, int64(limitKiB)<<10+1))
	if len(content) > limitKiB<<10 {
		return nil, fmt.Errorf("it is larger than the limit of %d KiB: check that it is the right file", limitKiB)
	}
	return content, err
}
