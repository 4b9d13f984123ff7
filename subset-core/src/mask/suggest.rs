//! Proposes masks from the names of columns.

use super::{Mask, Masks, suit::takes};
use crate::{Column, Result, Schema, Spec, Table, schema::links::Links};

/// A spec with a mask for each column whose name suggests personal data, and that `spec` neither
/// masks nor lists as safe. Names are only a hint: it takes a person to review the other columns.
///
/// # Errors
///
/// If `spec` does not fit the schema.
pub fn suggest(schema: &Schema, spec: &Spec) -> Result<Spec> {
    let schema = schema.with_spec(spec)?;
    let (masks, links) = (Masks::new(&schema, spec)?, Links::new(&schema, &schema.references)?);
    let mut proposed = Spec::new();
    for (position, table) in schema.tables.iter().enumerate() {
        for (column, id) in table.columns.iter().zip((0..).map(|at| (position, at))) {
            // A column that refers to another gets the mask of that one.
            if masks.is_settled(id) || !column.is_writable() || !links.parents(id).is_empty() {
                continue;
            }
            if let Some(mask) = guess(table, column)
                .filter(|mask| takes(mask, &column.kind, schema.dialect))
                .filter(|mask| {
                    !matches!(mask, Mask::NoisePercent(_)) || !table.must_differ(&column.name)
                })
            {
                proposed = proposed.mask(table.name.to_string(), &column.name, mask);
            }
        }
    }
    Ok(proposed)
}

/// What the name of a column says about its content.
pub(crate) fn guess(table: &Table, column: &Column) -> Option<Mask> {
    const PEOPLE: [&str; 14] = [
        "user", "customer", "person", "people", "employee", "staff", "member", "contact", "client",
        "patient", "student", "author", "account", "profile",
    ];
    let squeeze = |name: &str| name.to_lowercase().replace(|it: char| !it.is_alphabetic(), "");
    let (name, owner) = (squeeze(&column.name), squeeze(&table.name.name));
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_of_a_person = |name: &str| {
        PEOPLE.iter().any(|word| name.ends_with(word) || name.trim_end_matches('s').ends_with(word))
    };
    let is_text = matches!(column.kind, crate::Kind::Text { .. } | crate::Kind::Any);
    Some(match () {
        () if ends(&["email", "emailaddress", "mailaddress"]) => Mask::Email,
        () if ends(&["firstname", "givenname", "forename", "middlename"]) => Mask::FirstName,
        () if ends(&["lastname", "surname", "familyname", "maidenname"]) => Mask::LastName,
        () if ends(&["username", "login", "ipaddress", "macaddress"]) || name == "ip" => Mask::Hash,
        () if ends(&["fullname", "displayname"]) => Mask::Name,
        () if name == "name" && is_of_a_person(&owner) => Mask::Name,
        () if name.strip_suffix("name").is_some_and(is_of_a_person) => Mask::Name,
        () if ends(&["phone", "phonenumber", "mobile", "fax", "faxnumber"]) => Mask::Phone,
        () if ends(&["address", "addressline", "street"]) => Mask::Address,
        () if ends(&["city", "town"]) && !ends(&["capacity", "ethnicity"]) => Mask::City,
        () if ends(&["zip", "zipcode", "postcode", "postalcode"]) => Mask::Hash,
        () if ends(&[
            "password",
            "passwordhash",
            "passworddigest",
            "token",
            "secret",
            "apikey",
        ]) =>
        {
            Mask::Hash
        }
        () if ends(&["ssn", "iban", "taxid", "passport", "passportnumber", "cardnumber"]) => {
            Mask::Hash
        }
        () if name.contains("birth") && !is_text || ends(&["birthdate", "dateofbirth", "dob"]) => {
            Mask::ShiftDays(180)
        }
        () if ends(&["salary", "income", "wage"]) => Mask::NoisePercent(20.0),
        () if ends(&["note", "notes", "comment", "comments", "bio"]) => Mask::Text,
        () if ends(&["photo", "picture", "avatar"]) && column.nullable => Mask::Null,
        () => return None,
    })
}
