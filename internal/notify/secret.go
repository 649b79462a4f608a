package notify

import "unique"

const hidden = "<secret>"

// Secret is text that is never printed, logged or encoded. The zero value is empty, and == compares the text.
type Secret struct {
	// A handle is a pointer, so fmt shows only an address even where it cannot call String.
	text unique.Handle[string]
}

// NewSecret hides text.
func NewSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{unique.Make(text)}
}

// IsZero reports whether the secret is empty.
func (s Secret) IsZero() bool { return s == Secret{} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if s.IsZero() {
		return ""
	}
	return s.text.Value()
}

func (s Secret) String() string { return hidden }

// MarshalText gives a placeholder.
func (s Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// UnmarshalText reads the secret from a config file.
func (s *Secret) UnmarshalText(text []byte) error {
	*s = NewSecret(string(text))
	return nil
}
