package main

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
)

// standInProvider plays the payment provider.
type standInProvider struct {
	out io.Writer

	mu   sync.Mutex
	paid []string // idempotency keys
}

func (p *standInProvider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var payment Payment
	if err := json.NewDecoder(r.Body).Decode(&payment); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if key := r.Header.Get("Idempotency-Key"); !slices.Contains(p.paid, key) {
		p.paid = append(p.paid, key)
		fmt.Fprintf(p.out, "The provider takes %d cents for order %s.\n", payment.Cents, payment.OrderID)
	}
}

func (p *standInProvider) count() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.paid)
}
