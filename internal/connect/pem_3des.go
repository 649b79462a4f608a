package connect

import (
	"crypto/cipher"
	"crypto/des"
	"crypto/sha1"
	"encoding/asn1"
	"encoding/binary"
	"math/big"
	"slices"
	"unicode/utf16"
)

var oidSHA1TripleDES = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 1, 3}

// decryptTripleDES decrypts a key from openssl pkcs8 -v1 PBE-SHA1-3DES, and
// reports false for any other scheme. Java clients are often given such keys,
// and no Go library exports the scheme. The padding stays: x509 ignores it.
func decryptTripleDES(der []byte, password string) (plain []byte, ok bool) {
	var info struct {
		Scheme struct {
			ID     asn1.ObjectIdentifier
			Params struct {
				Salt       []byte
				Iterations int
			}
		}
		Data []byte
	}
	if _, err := asn1.Unmarshal(der, &info); err != nil || !info.Scheme.ID.Equal(oidSHA1TripleDES) {
		return nil, false
	}
	const forKey, forIV = 1, 2
	salt, iterations := info.Scheme.Params.Salt, info.Scheme.Params.Iterations
	block, err := des.NewTripleDESCipher(derivePKCS12(forKey, password, salt, iterations, 3*des.BlockSize))
	if err != nil {
		return nil, false
	}
	plain = make([]byte, len(info.Data))
	cipher.NewCBCDecrypter(block, derivePKCS12(forIV, password, salt, iterations, des.BlockSize)).CryptBlocks(plain, info.Data)
	return plain, true
}

// derivePKCS12 is the key derivation of RFC 7292, appendix B.2, with SHA-1.
func derivePKCS12(purpose byte, password string, salt []byte, iterations, size int) []byte {
	fillBlocks := func(pattern []byte) []byte {
		blocks := (len(pattern) + sha1.BlockSize - 1) / sha1.BlockSize
		filled := make([]byte, blocks*sha1.BlockSize)
		for i := range filled {
			filled[i] = pattern[i%len(pattern)]
		}
		return filled
	}
	var wide []byte
	for _, unit := range utf16.Encode([]rune(password + "\x00")) {
		wide = binary.BigEndian.AppendUint16(wide, unit)
	}
	input := slices.Concat(fillBlocks(salt), fillBlocks(wide))

	var derived []byte
	for len(derived) < size {
		digest := sha1.Sum(slices.Concat(fillBlocks([]byte{purpose}), input))
		for range iterations - 1 {
			digest = sha1.Sum(digest[:])
		}
		derived = append(derived, digest[:]...)

		step := new(big.Int).SetBytes(fillBlocks(digest[:]))
		step.Add(step, big.NewInt(1))
		for block := range slices.Chunk(input, sha1.BlockSize) {
			sum := new(big.Int).Add(new(big.Int).SetBytes(block), step)
			sum.SetBit(sum, 8*sha1.BlockSize, 0).FillBytes(block)
		}
	}
	return derived[:size]
}
